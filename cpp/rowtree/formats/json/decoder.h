// Turning parsed JSON rows into columns.
#pragma once

#include <deque>

#include "rowtree/formats/json/field_builder.h"

namespace rowtree::json {

// Decodes one run of rows. It is not thread-safe.
class Decoder {
 public:
  // Makes the `wanted` columns. It refuses new keys only if they are all of the layout's. `layout`
  // and `row` must outlive the decoder.
  Decoder(const Layout& layout, Names wanted, bool refuses_new_keys, Document* row);

  // Adds the row that the document now holds. After a failure, only `Finish` may be called.
  Status AddRow();
  // Makes room for `factor` times the rows so far.
  void Reserve(int64_t factor);
  // Returns a row for each id.
  Rows Finish(const Array<RowId>& ids) &&;

 private:
  // The paths of the columns make a tree, down to the first list on each.
  struct Node {
    std::span<const std::optional<std::string>> path;
    std::vector<FieldBuilder*> fields;
    std::vector<Node*> children;
    std::unordered_map<std::string_view, Node*> by_key;
    bool whole = false;            // Any other key is an error.
    const Token* value = nullptr;  // In this row, until it is visited.

    Node* Find(std::string_view key) const;
  };

  Node* AddNode(const Path& path);
  void AddDottedKeys(const std::string& name, const Path& path, Node* node);
  // The value is that of the first `steps` of the node's path.
  Status Visit(const Node& node, const Token* value, size_t steps);
  Status NewKey(const Node& node, const Token& key) const;

  Names names_;
  Document* row_;
  std::vector<FieldBuilder> fields_;
  std::deque<Node> nodes_{1};  // The first is the row itself.
};

}  // namespace rowtree::json
