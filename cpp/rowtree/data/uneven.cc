#include "rowtree/data/uneven.h"

#include "rowtree/data/convert.h"
#include "rowtree/data/ragged.h"

namespace rowtree {
namespace {

// Raises each length of `longest` to that of the lists at its level.
Status MeasureLists(object::View lists, std::span<int64_t> longest) {
  if (longest.empty()) return {};
  if (lists.kind() != object::Kind::kList) {
    return Status::DataError(
        "it holds ", lists.kind() == object::Kind::kNull ? "a null" : "another value",
        " in place of a list: replace that in a Python function, or filter ", "the row out");
  }
  longest[0] = std::max(longest[0], lists.CountItems());
  for (const object::View item : lists) RT_TRY(MeasureLists(item, longest.subspan(1)));
  return {};
}

Status AddLeaf(object::View leaf, ColumnBuilder* out) {
  const object::Kind kind = leaf.kind();
  const DType dtype = out->dtype();
  if (kind == object::Kind::kNull) {
    out->AddNull();
  } else if (IsText(dtype) &&
             kind == (dtype == DType::kStr ? object::Kind::kStr : object::Kind::kBytes)) {
    out->AddText(leaf.payload());
  } else if (!IsVariable(dtype) && kind < object::Kind::kBigInt) {
    const DType from = kind == object::Kind::kFloat  ? DType::kFloat64
                       : kind == object::Kind::kUInt ? DType::kUInt64
                                                     : DType::kInt64;
    return ConvertNumbers(from, leaf.encoded().substr(1), dtype, out->AddNumbers(1));
  } else if (const Column scalar = kind == object::Kind::kArray ? leaf.ToArray() : Column();
             scalar.size() == 1 && scalar.rank() == 0 && scalar.dtype() == dtype) {
    out->AddElements(scalar, 0, 1);
  } else {
    return Status::Invalid("its lists hold a value that is not ", dtype);
  }
  return {};
}

Status AddLevel(object::View lists, ShapeView shape, const std::optional<Column>& pad,
                ColumnBuilder* out) {
  if (shape.empty()) return AddLeaf(lists, out);
  for (const object::View item : lists) RT_TRY(AddLevel(item, shape.subspan(1), pad, out));
  const int64_t missing = (shape[0] - lists.CountItems()) * NumElements(shape.subspan(1));
  if (!pad) out->AddBlanks(missing);
  for (int64_t i = 0; pad && i < missing; ++i) out->AddElements(*pad, pad->start(0), 1);
  return {};
}

}  // namespace

std::optional<ValueType> UnevenType(const std::optional<Schema>& schema, std::string_view name,
                                    const Column& column) {
  if (column.dtype() != DType::kObject || column.rank() > 0 || !schema ||
      !schema->names.contains(name) || IsRaggedBatch(column, 0)) {
    return std::nullopt;
  }
  const std::optional<ValueType>& type = schema->columns[schema->names.IndexOf(name)];
  return type && type->dtype != DType::kObject && type->shape.size() > 1 ? type : std::nullopt;
}

Status AddPaddedLists(object::View lists, const std::optional<Column>& pad, ColumnBuilder* out) {
  if (lists.kind() == object::Kind::kNull) {
    out->AddNullRow();
    return {};
  }
  Shape shape(out->rank());
  RT_TRY(MeasureLists(lists, shape));
  RT_TRY(CheckShape(shape, 0));
  RT_TRY(AddLevel(lists, shape, pad, out));
  out->EndRows(shape);
  return {};
}

}  // namespace rowtree
