#include "rowtree/engine/plan/stored_lengths.h"

#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

Result<NodePtr> KeepsLengths::OrderAlike(const NodePtr& node, std::vector<NodePtr> inputs) const {
  if (node->traits().kernel()) return inputs[0];
  return node->WithInputs(std::move(inputs));
}

bool HasLengths(const Properties& rows, const NameList& columns) {
  return std::ranges::all_of(columns, [&](const std::string& column) {
    return std::ranges::count(rows.stored_lengths, column) > 0;
  });
}

}  // namespace rowtree
