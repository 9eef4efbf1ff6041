// Replacing nulls.
#pragma once

#include "rowtree/data/nulls.h"
#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

// `fills` must be fitted to the input's schema, if that is known.
Result<NodePtr> FillNull(NodePtr input, const Fills& fills);

}  // namespace rowtree
