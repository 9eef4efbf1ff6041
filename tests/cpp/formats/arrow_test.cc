// Arrow's C structs, where the sanitizers can see them.
#include <gtest/gtest.h>

#include "rowtree/data/column_builder.h"
#include "rowtree/formats/arrow/export.h"
#include "rowtree/formats/arrow/import.h"

namespace rowtree::arrow {
namespace {

// Row `i` has the shape [i, 2], and values that count up through the column.
Column Ragged(DType dtype, int64_t rows) {
  ColumnBuilder builder(dtype, 2);
  int64_t next = 0;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < 2 * row; ++i, ++next) {
      if (IsText(dtype)) {
        builder.AddText(ToText(next));
      } else {
        const int64_t value = dtype == DType::kBool ? next % 2 : next;
        std::memcpy(builder.AddNumbers(1), &value, ItemSize(dtype));
      }
    }
    builder.EndRows(Shape{row, 2});
  }
  return std::move(builder).Finish();
}

void CheckEveryRange(DType dtype) {
  constexpr int64_t kRows = 6;
  const Column column = Ragged(dtype, kRows);
  const ValueType type{dtype, {kVaries, 2}};
  const RowType schema = RowTypeOf({*Names::Make({"x"}), {type}});
  const Result<std::vector<Field>> fields = SelectFields(**ExportSchema(schema), {});
  ASSERT_TRUE(fields.ok());
  ASSERT_EQ(fields->at(0).type, type);
  ArrayExporter exporter(schema.columns[0]);
  exporter.AddRows(column);
  // The child outlives its batch.
  const auto array =
      std::make_shared<Owned<CArray>>((*ExportBatch(schema.names, {exporter}, kRows))->children[0]);
  for (int64_t first = 0; first < kRows; ++first) {
    for (int64_t rows = 1; first + rows <= kRows; ++rows) {
      Runs runs;
      ASSERT_TRUE(ImportColumn(fields->at(0), {type}, array, true, first, rows, &runs).ok());
      const Column& back = runs.at(0);
      ASSERT_EQ(back.size(), rows);
      EXPECT_EQ(back.bytes(0, rows), column.bytes(first, rows));
      EXPECT_EQ(ShapeText(back.shape(rows - 1)), ShapeText(column.shape(first + rows - 1)));
    }
  }
}

TEST(Arrow, EveryRangeOfEveryDTypeComesBack) {
  for (int dtype = 0; dtype < kNumDTypes - 1; ++dtype) CheckEveryRange(static_cast<DType>(dtype));
}

}  // namespace
}  // namespace rowtree::arrow
