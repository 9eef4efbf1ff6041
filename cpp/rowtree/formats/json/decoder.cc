#include "rowtree/formats/json/decoder.h"

namespace rowtree::json {
namespace {

std::string Dotted(std::span<const std::optional<std::string>> keys) {
  std::string name;
  for (const auto& key : keys) name += *key + ".";
  name.pop_back();
  return name;
}

}  // namespace

Decoder::Decoder(const Layout& layout, Names wanted, bool refuses_new_keys, Document* row)
    : names_(std::move(wanted)), row_(row) {
  if (refuses_new_keys && names_.size() == layout.fields.names.size()) {
    for (const Path& path : layout.whole_dicts) AddNode(path)->whole = true;
  }
  fields_.reserve(names_.size());
  for (const std::string& name : names_.list()) {
    const Field& field = layout.fields.columns[layout.fields.names.IndexOf(name)];
    Node* const node = AddNode(field.path);
    node->fields.push_back(&fields_.emplace_back(name, field, row));
    if (field.stated && node->path.size() == field.path.size()) {
      AddDottedKeys(name, field.path, node);
    }
  }
}

Decoder::Node* Decoder::AddNode(const Path& path) {
  Node* node = &nodes_.front();
  for (size_t steps = 0; steps < path.size() && path[steps]; ++steps) {
    Node*& child = node->by_key[*path[steps]];
    if (child == nullptr || child->path.size() != steps + 1) {
      child = &nodes_.emplace_back(Node{std::span(path).first(steps + 1)});
      node->children.push_back(child);
    }
    node = child;
  }
  return node;
}

// A name in `types` does not say which of its dots are within keys, so "a.b" is found in
// {"a.b": 1} as well as in {"a": {"b": 1}}.
void Decoder::AddDottedKeys(const std::string& name, const Path& path, Node* node) {
  Node* outer = &nodes_.front();
  std::string_view rest = name;
  for (const auto& key : std::span(path).first(path.size() - 1)) {
    outer->by_key.try_emplace(rest, node);
    outer = outer->by_key[*key];
    rest.remove_prefix(key->size() + 1);
  }
}

Decoder::Node* Decoder::Node::Find(std::string_view key) const {
  constexpr size_t kFew = 8;
  if (by_key.size() > kFew || by_key.size() != children.size()) {
    const auto found = by_key.find(key);
    return found == by_key.end() ? nullptr : found->second;
  }
  for (Node* const child : children) {
    if (*child->path.back() == key) return child;
  }
  return nullptr;
}

Status Decoder::AddRow() { return Visit(nodes_.front(), &row_->root(), 0); }

Status Decoder::Visit(const Node& node, const Token* value, size_t steps) {
  for (FieldBuilder* const field : node.fields) RT_TRY(field->Add(value, steps));
  if (node.children.empty() && !node.whole) return {};
  const Token* new_key = nullptr;
  if (value != nullptr && value->kind == Kind::kDict) {
    for (const Token* key = value->first(); key < value->end(); key = key->first()->end()) {
      if (Node* const child = node.Find(row_->Name(*key))) {
        child->value = key->first();
      } else if (node.whole && new_key == nullptr && !key->first()->missing()) {
        new_key = key;
      }
    }
    value = nullptr;
  } else if (value != nullptr && node.whole && !value->missing()) {
    return Misfit(row_, Dotted(node.path), *value, "a JSON object", DType::kObject);
  }
  for (Node* const child : node.children) {
    const Token* const found = std::exchange(child->value, nullptr);
    RT_TRY(found != nullptr ? Visit(*child, found, child->path.size())
                            : Visit(*child, value, steps));
  }
  return new_key == nullptr ? Status() : NewKey(node, *new_key);
}

Status Decoder::NewKey(const Node& node, const Token& key) const {
  RT_ASSIGN(const std::string_view text, row_->Text(key));
  const std::string name = node.path.empty() ? Cat(text) : Cat(Dotted(node.path), ".", text);
  RT_TRY(CheckValue(row_, name, *key.first()));
  return Status::DataError(
      "the first lines have no key ", ColumnName{name}, ": pass ",
      Argument{"types", Quote(ToText(DTypeOf(*row_, *key.first()))), name},
      node.path.empty() ? "" : Cat(" or ", Argument{"types", "'object'", Dotted(node.path)}),
      ", or leave it out with ", Argument{"columns"});
}

void Decoder::Reserve(int64_t factor) {
  for (FieldBuilder& field : fields_) field.Reserve(factor);
}

Rows Decoder::Finish(const Array<RowId>& ids) && {
  Table<arrow::Runs> table{names_, {}};
  for (FieldBuilder& field : fields_) table.columns.push_back(std::move(field).Finish());
  return arrow::JoinRuns(table, ids);
}

}  // namespace rowtree::json
