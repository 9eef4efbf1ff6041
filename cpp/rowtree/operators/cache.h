// Keeping rows in memory.
#pragma once

#include "rowtree/engine/dataset_node.h"

namespace rowtree {

// Holds the rows of epoch 0, once something has read them all, and makes them indexed.
Result<NodePtr> Cache(NodePtr input);

}  // namespace rowtree
