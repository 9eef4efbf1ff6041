#include "rowtree/operators/alike_inputs.h"

namespace rowtree {
namespace {

// Widens `*all` to cover `one` too.
Status Widen(const Schema& one, Schema* all) {
  if (one.names != all->names) {
    return Status::Invalid("it has the columns ", NamesText(one.names.list()), ", not ",
                           NamesText(all->names.list()), ": rename or project them");
  }
  for (size_t place = 0; place < one.columns.size(); ++place) {
    const std::optional<ValueType>& type = one.columns[place];
    std::optional<ValueType>& widest = all->columns[place];
    if (!type || !widest) {
      widest.reset();
    } else if (type->dtype != widest->dtype || type->shape.size() != widest->shape.size()) {
      return Status::Invalid("its column ", Quote(one.names[place]), " is ", *type, ", not ",
                             *widest, ": give them one dtype and rank");
    } else {
      for (size_t i = 0; i < type->shape.size(); ++i) {
        if (type->shape[i] != widest->shape[i]) widest->shape[i] = kVaries;
      }
    }
  }
  return {};
}

}  // namespace

Status InferAlike(std::span<const Properties> inputs, Properties* out) {
  std::optional<Schema> all;
  for (size_t i = 0; i < inputs.size(); ++i) {
    out->Join(inputs[i]);
    if (!inputs[i].schema) continue;
    if (!all) all = inputs[i].schema;
    RT_TRY(Widen(*inputs[i].schema, &*all).At("dataset ", i));
  }
  const auto is_known = [](const Properties& input) { return input.schema.has_value(); };
  out->schema = std::ranges::all_of(inputs, is_known) ? all : std::nullopt;
  return {};
}

void MarkInput(size_t input, Rows* rows) {
  for (Chunk& chunk : rows->chunks()) {
    chunk.ids = Array<RowId>::CopyOf(chunk.ids);
    for (RowId& id : chunk.ids) id = id.Child(static_cast<int64_t>(input));
  }
}

Status AlikeInputs::Admit(size_t input, Rows* rows) {
  for (const Chunk& chunk : rows->chunks()) {
    if (checked_[input] || chunk.hole) continue;
    RT_TRY(Check(chunk));
    checked_[input] = true;
  }
  MarkInput(input, rows);
  return {};
}

// A value with no elements goes with any dtype.
Status AlikeInputs::Check(Chunk chunk) {
  if (first_) RT_TRY(AlignColumns(first_->names, &chunk));
  Schema schema = UntypedSchema(chunk.names);
  for (size_t place = 0; place < chunk.columns.size(); ++place) {
    const Column& column = chunk.columns[place];
    if (column.elements(0) > 0) {
      schema.columns[place] = {column.dtype(), Shape(column.rank(), kVaries)};
    }
  }
  if (!first_) first_ = schema;
  return Widen(schema, &*first_);
}

}  // namespace rowtree
