#include "rowtree/transforms/transform.h"

#include "rowtree/data/column_builder.h"
#include "rowtree/data/nulls.h"
#include "rowtree/data/ragged.h"

namespace rowtree {
namespace {

Status Nested() {
  return Status::Invalid("it holds objects, such as records or uneven lists, and not arrays: read ",
                         "one field, as in columns=['objects.box'], or use a Python function");
}

// A null float is NaN, and is transformed as one.
bool StaysNull(const Column& column, int64_t row) {
  return column.IsNull(row) && (column.rank() > 0 || !IsFloat(column.dtype()));
}

Status ApplyToRagged(const Transform& transform, const Column& input, const Draws& draws,
                     Column* out) {
  const auto change = [&](Column* values) {
    if (transform.elementwise()) {
      return ApplyTransform(transform, std::exchange(*values, {}), draws, values);
    }
    return Status::Invalid("it is a ragged batch: apply this transform before batch");
  };
  int64_t rows = 0;
  while (rows < input.size() && IsRaggedBatch(input, rows)) ++rows;
  RT_TRY(ChangeRaggedValues(input.Slice(0, rows), change, out));
  return rows == input.size() ? Status() : Nested();
}

// Applies the transform to rows of which none is null as a whole.
Status ApplyToValues(const Transform& transform, const Column& input, const Draws& draws,
                     Column* out) {
  if (input.size() > 0 && IsRaggedBatch(input, 0))
    return ApplyToRagged(transform, input, draws, out);
  if (transform.opaque()) return transform.Apply(input, draws, out);
  const bool objects = input.dtype() == DType::kObject;
  const int64_t bad = objects ? 0 : FindNull(input, Holder::kPlainValues);
  *out = Column();
  if (bad > 0) RT_TRY(transform.Apply(input.Slice(0, bad), draws, out));
  if (bad == input.size()) return {};
  if (objects && input.rank() == 0) return Nested();
  if (objects && FindNull(input.Slice(0, 1), Holder::kPlainValues) > 0) return Nested();
  return Status::DataError("its array holds a null: pass ", Argument{"fill_null"},
                           " to the reader, or call fill_null() first");
}

}  // namespace

Result<ValueType> InferTransformed(const Transform& transform, const ValueType& input) {
  if (input.dtype == DType::kObject && !transform.opaque()) return Nested();
  return transform.Infer(input);
}

Status ApplyTransform(const Transform& transform, const Column& input, const Draws& draws,
                      Column* out) {
  if (!input.nullable()) return ApplyToValues(transform, input, draws, out);

  ColumnBuilder values(input.dtype(), input.rank());
  std::vector<RowId> ids;
  for (int64_t row = 0; row < input.size(); ++row) {
    if (StaysNull(input, row)) continue;
    values.AddRows(input, row);
    ids.push_back(draws.ids[row]);
  }
  if (ids.empty() && input.dtype() == DType::kObject) {  // Python's None has no type to change.
    *out = input;
    return {};
  }
  Column made;
  Status status;
  if (!ids.empty()) {
    status = ApplyToValues(transform, std::move(values).Finish(), {ids, draws.seed}, &made);
  }

  // The nulls take the type of the results, even if there are none here.
  ValueType type{made.dtype(), Shape(made.rank())};
  if (made.size() == 0) {
    const Result<ValueType> inferred =
        InferTransformed(transform, {input.dtype(), Shape(input.rank(), kVaries)});
    type = inferred.ok() ? *inferred : ValueType{DType::kObject, {}};
  }
  ColumnBuilder all(type.dtype, type.shape.size());
  for (int64_t row = 0, next = 0; row < input.size(); ++row) {
    if (StaysNull(input, row)) {
      all.AddNullRow();
    } else if (next < made.size()) {
      all.AddRows(made, next++);
    } else {
      break;
    }
  }
  *out = std::move(all).Finish();
  return status;
}

}  // namespace rowtree
