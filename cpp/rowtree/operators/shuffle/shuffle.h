// Shuffle puts rows in a random order, which is new in each epoch unless the seed says otherwise.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

// Draws each row from a buffer of the next `buffer_size`. Without a size it permutes the whole
// input, which must be indexed.
Result<NodePtr> Shuffle(NodePtr input, std::optional<int64_t> buffer_size, Seed seed);

}  // namespace rowtree
