// Projection keeps some of the columns. It is part of the optimizer because pruning inserts it.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/engine/plan/hooks.h"

namespace rowtree {

// Keeps the named columns, in that order.
Result<NodePtr> Project(NodePtr input, NameList columns);

OperationPtr ProjectOperation(Names columns);
bool IsProjection(const DatasetNode& node);

// A source implements this if its rows may turn out to have columns that it did not declare.
class Choosable {
 public:
  virtual ~Choosable() = default;

  // Is called in place of `Prune` if a projection has chosen among the columns. The result ignores
  // all but the `wanted` ones, and any fault in them. If it has no replacement, `Prune` is called.
  virtual Result<Pruning> Choose(const Names& wanted) const = 0;
};

}  // namespace rowtree
