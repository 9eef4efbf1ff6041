#include "rowtree/operators/alike_inputs.h"

namespace rowtree {
namespace {

bool IsObject(const ValueType& type) { return type.dtype == DType::kObject && type.shape.empty(); }

// Widens `*all` to cover `one` too.
Status Widen(const Schema& one, Schema* all) {
  if (one.names != all->names) {
    return Status::Invalid("it has the columns ", NamesText(one.names.list()), ", not ",
                           NamesText(all->names.list()), ": rename or project them");
  }
  for (size_t index = 0; index < one.columns.size(); ++index) {
    const std::optional<ValueType>& type = one.columns[index];
    std::optional<ValueType>& widest = all->columns[index];
    if (!type || !widest) {
      widest.reset();
    } else if (IsObject(*type) || IsObject(*widest)) {
      if (!IsObject(*widest)) widest = type;  // An object can stand beside any value.
    } else if (type->dtype != widest->dtype || type->shape.size() != widest->shape.size()) {
      return Status::Invalid("its column ", Quote(one.names[index]), " is ", *type, ", not ",
                             *widest, ": give them one dtype and rank");
    } else {
      for (size_t i = 0; i < type->shape.size(); ++i) {
        if (type->shape[i] != widest->shape[i]) widest->shape[i] = kVaries;
      }
    }
  }
  return {};
}

// The classes of all the inputs, if each name has one label and each label one name.
Result<ClassIndexing> UniteClasses(std::span<const Properties> inputs) {
  ClassIndexing labels;
  std::map<int32_t, std::string> names;
  for (const Properties& input : inputs) {
    if (!input.classes) continue;
    for (const auto& [name, label] : *input.classes) {
      if (const int32_t other = labels.try_emplace(name, label).first->second; other != label) {
        return Status::Invalid("the class ", Quote(name), " has the labels ", other, " and ",
                               label);
      }
      // One folder may give several classes one label on purpose.
      const std::string& other = names.try_emplace(label, name).first->second;
      if (!input.classes->contains(other)) {
        return Status::Invalid("the label ", label, " means both ", Quote(other), " and ",
                               Quote(name));
      }
    }
  }
  return labels;
}

}  // namespace

Status CheckLabelsAgree(const std::vector<NodePtr>& inputs) {
  std::vector<Properties> properties;
  properties.reserve(inputs.size());
  for (const NodePtr& input : inputs) properties.push_back(input->properties());
  if (std::ranges::none_of(properties, &Properties::labels_unstated)) return {};
  const Status united = UniteClasses(properties).status();
  if (united.ok()) return {};
  return Status::Invalid(united.message(), ", since each folder numbers its own classes: give ",
                         "every read_image_folder the same class_indexing={name: label}, with ",
                         "the classes of all. If you relabel the rows yourself, give each its own ",
                         "class_indexing instead");
}

Status InferAlike(std::span<const Properties> inputs, Properties* out) {
  std::optional<Schema> all;
  for (size_t i = 0; i < inputs.size(); ++i) {
    out->Join(inputs[i]);
    if (!inputs[i].schema) continue;
    if (!all) all = inputs[i].schema;
    RT_TRY(Widen(*inputs[i].schema, &*all).At("dataset ", i));
  }
  const auto disagree = [](const Properties& rows) {
    return rows.classes && rows.classes->empty();
  };
  if (disagree(*out) && std::ranges::none_of(inputs, disagree)) {
    const Result<ClassIndexing> united = UniteClasses(inputs);
    if (united.ok()) out->classes = std::make_shared<ClassIndexing>(*united);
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

// An object, None, or a value with no elements goes with any dtype.
Status AlikeInputs::Check(Chunk chunk) {
  if (first_) RT_TRY(AlignColumns(first_->names, &chunk));
  Schema schema = UntypedSchema(chunk.names);
  for (size_t index = 0; index < chunk.columns.size(); ++index) {
    const Column& column = chunk.columns[index];
    if (column.elements(0) > 0 && column.dtype() != DType::kObject) {
      schema.columns[index] = {column.dtype(), Shape(column.rank(), kVaries)};
    }
  }
  if (!first_) first_ = schema;
  return Widen(schema, &*first_);
}

}  // namespace rowtree
