#include "rowtree/data/object.h"

#include "rowtree/data/column_builder.h"
#include "rowtree/data/convert.h"

namespace rowtree::object {
namespace {

// `to` must hold every number of `from`.
template <typename T>
T Widened(DType from, std::string_view number, DType to) {
  T wide{};
  std::ignore = ConvertNumbers(from, number, to, reinterpret_cast<char*>(&wide));
  return wide;
}

}  // namespace

Column View::ToArray() const {
  const std::string_view stored = payload();
  Shape shape(static_cast<uint8_t>(stored[1]));
  const size_t shape_bytes = shape.size() * sizeof(int64_t);
  CopyBytes(stored.substr(2, shape_bytes), reinterpret_cast<char*>(shape.data()));
  const std::string_view numbers = stored.substr(2 + shape_bytes);
  const Array<char> copy(std::ssize(numbers));
  CopyBytes(numbers, copy.data());
  return {static_cast<DType>(stored[0]), 1, std::move(shape), copy};
}

int64_t View::CountItems() const {
  int64_t count = 0;
  for (Iterator item = begin(); item != end(); ++item) ++count;
  return count;
}

void Writer::AddArray(DType dtype, ShapeView shape, std::string_view numbers) {
  const int64_t begun = Begin(Kind::kArray);
  bytes_.Append(static_cast<char>(dtype));
  bytes_.Append(static_cast<char>(shape.size()));
  bytes_.Append(std::span(reinterpret_cast<const char*>(shape.data()), shape.size_bytes()));
  bytes_.Append(numbers);
  End(begun);
}

void Writer::Add(View value) {
  if (value.kind() == Kind::kNull) return AddNull();
  bytes_.Append(value.encoded());
}

void Writer::AddElement(const Column& column, int64_t element) {
  const DType dtype = column.dtype();
  const std::string_view bytes = column.element(element);
  if (column.IsNullElement(element)) return AddNull();
  if (dtype == DType::kObject) return Add(View(bytes));
  if (IsText(dtype)) return AddText(dtype == DType::kStr ? Kind::kStr : Kind::kBytes, bytes);
  if (IsTime(dtype)) return AddArray(dtype, {}, bytes);
  if (IsFloat(dtype)) return AddFloat(Widened<double>(dtype, bytes, DType::kFloat64));
  if (dtype == DType::kBool) return AddBool(bytes[0] != 0);
  if (dtype == DType::kUInt64) return AddUInt(Widened<uint64_t>(dtype, bytes, dtype));
  AddInt(Widened<int64_t>(dtype, bytes, DType::kInt64));
}

void Writer::AddLists(const Column& column, int64_t first, ShapeView shape) {
  if (shape.empty()) return AddElement(column, first);
  const int64_t begun = Begin(Kind::kList);
  const int64_t stride = NumElements(shape.subspan(1));
  for (int64_t i = 0; i < shape[0]; ++i) AddLists(column, first + (i * stride), shape.subspan(1));
  End(begun);
}

Column FromColumn(const Column& column, size_t rank) {
  ColumnBuilder builder(DType::kObject, rank);
  Writer writer;
  for (int64_t row = 0; row < column.size(); ++row) {
    if (column.IsNull(row)) {
      builder.AddNullRow();
      continue;
    }
    const ShapeView kept = column.shape(row).first(rank);
    const ShapeView lists = column.shape(row).subspan(rank);
    for (int64_t i = 0; i < NumElements(kept); ++i) {
      writer.Clear();
      writer.AddLists(column, column.start(row) + (i * NumElements(lists)), lists);
      builder.AddObject(writer.encoded());
    }
    builder.EndRows(kept);
  }
  return std::move(builder).Finish();
}

}  // namespace rowtree::object
