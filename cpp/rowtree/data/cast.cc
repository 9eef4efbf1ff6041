#include "rowtree/data/cast.h"

#include "rowtree/base/crc32c.h"
#include "rowtree/data/column_builder.h"
#include "rowtree/data/convert.h"
#include "rowtree/data/object.h"

namespace rowtree {
namespace {

Status AddConverted(const Column& column, int64_t first, int64_t end, ColumnBuilder* out) {
  if (first == end) return {};
  RT_TRY(CheckCast(column.dtype(), out->dtype()));
  if (!IsText(out->dtype())) {
    return ConvertNumbers(column.dtype(), {column.address(first), column.address(end)},
                          out->dtype(), out->AddNumbers(end - first));
  }
  for (int64_t i = first; i < end; ++i) {
    if (out->dtype() == DType::kStr) RT_TRY(CheckUtf8(column.element(i)));
    out->AddText(column.element(i));
  }
  return {};
}

Status AddConvertedRow(const Column& column, int64_t row, ColumnBuilder* out) {
  if (column.IsNull(row)) {
    out->AddNullRow();
    return {};
  }
  int64_t first = column.start(row);
  for (int64_t i = first; column.nullable() && i < column.start(row + 1); ++i) {
    if (!column.IsNullElement(i)) continue;
    RT_TRY(AddConverted(column, std::exchange(first, i + 1), i, out));
    out->AddNull();
  }
  RT_TRY(AddConverted(column, first, column.start(row + 1), out));
  out->EndRows(column.shape(row));
  return {};
}

}  // namespace

Status CheckCast(DType from, DType to) {
  if (to == DType::kObject) return {};
  if (from == DType::kObject) {
    return Status::Unsupported("cannot cast objects to ", to,
                               ": convert them in a Python function");
  }
  if (from != to && (IsTime(from) || IsTime(to)) && !IsInteger(from) && !IsInteger(to)) {
    return Status::Unsupported("cannot cast ", from, " to ", to, ": a time casts only to and from ",
                               "integers, so call astype in a Python function");
  }
  if (IsText(from) == IsText(to)) return {};
  return Status::Unsupported("cannot cast ", from, " to ", to,
                             ": text and numbers do not cast to each other");
}

Status CastColumn(const Column& column, DType to, Column* out) {
  const int64_t rows = column.size();
  if (column.dtype() == to) {
    *out = column;
    return {};
  }
  if (to == DType::kObject) {
    *out = object::FromColumn(column);
    return {};
  }
  const int64_t bytes = column.elements(0, rows) * ItemSize(to);
  if (!column.ragged() && !column.nullable() && !IsText(to) && !IsVariable(column.dtype())) {
    const ShapeView shape = column.shape(0);
    *out = Column(to, rows, {shape.begin(), shape.end()}, Array<char>(bytes));
    if (ConvertNumbers(column.dtype(), column.bytes(0, rows), to, out->address(0)).ok()) return {};
  }
  ColumnBuilder builder(to, column.rank());
  builder.ReserveBytes(bytes);
  Status status;
  for (int64_t row = 0; row < rows && status.ok(); ++row) {
    status = AddConvertedRow(column, row, &builder);
  }
  *out = std::move(builder).Finish();
  return status;
}

Result<Column> CastExactly(const Column& column, DType to) {
  Column cast;
  RT_TRY(CastColumn(column, to, &cast));
  if (IsVariable(to) || IsFloat(to) || column.elements(0, column.size()) == 0) return cast;
  if (IsTime(to) || IsTime(column.dtype())) return cast;  // Such a cast loses nothing.
  Column before;
  Column after;
  RT_TRY(CastColumn(column, DType::kFloat64, &before));
  RT_TRY(CastColumn(cast, DType::kFloat64, &after));
  const auto wanted = before.numbers<double>(0, column.size());
  const auto lost = std::ranges::mismatch(wanted, after.numbers<double>(0, column.size())).in1;
  if (lost != wanted.end()) return Status::Invalid(*lost, " is not a value of ", to);
  return cast;
}

Status CheckUtf8(std::string_view text) {
  const size_t fault = FindInvalidUtf8(text);
  if (fault == std::string_view::npos) return {};
  return Status::Invalid("byte ", fault, " of the value is not UTF-8: ",
                         PythonOrShell("use the dtype 'bytes'", "leave it as bytes"));
}

std::string ScalarText(const Column& value) {
  const DType dtype = value.dtype();
  if (value.IsNull(0)) return "None";
  if (dtype == DType::kObject) return Cat("an object with checksum ", Crc32c(value.bytes(0)));
  if (IsText(dtype)) return (dtype == DType::kBytes ? "b" : "") + Quote(value.bytes(0));
  if (IsTime(dtype)) return Cat(dtype, "(", value.numbers<int64_t>(0)[0], ")");
  if (const Result<Column> whole = CastExactly(value, DType::kInt64); whole.ok()) {
    return ToText(whole->numbers<int64_t>(0)[0]);
  }
  if (dtype == DType::kUInt64) return ToText(value.numbers<uint64_t>(0)[0]);
  return ToText(CastExactly(value, DType::kFloat64)->numbers<double>(0)[0]);
}

}  // namespace rowtree
