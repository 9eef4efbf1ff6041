// Stacking rows.
#pragma once

#include "rowtree/engine/dataset_node.h"

namespace rowtree {

// Stacks each `size` rows along a new first dimension. Their shapes and dtypes must agree.
Result<NodePtr> Batch(NodePtr input, int64_t size, bool drop_remainder = false);

}  // namespace rowtree
