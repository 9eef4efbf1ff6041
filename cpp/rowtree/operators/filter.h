// Keeping the rows that a user's function accepts.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

// Keeps the rows that pass. The predicate gets the columns in `inputs`, or else the whole row. With
// `batch_size`, each call gets the next so many rows, less any that were skipped.
Result<NodePtr> Filter(NodePtr input, std::shared_ptr<const Predicate> predicate,
                       std::optional<Names> inputs = std::nullopt,
                       std::optional<int64_t> batch_size = std::nullopt);

}  // namespace rowtree
