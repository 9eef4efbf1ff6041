// Joining datasets end to end.
#pragma once

#include "rowtree/engine/dataset_node.h"

namespace rowtree {

// Their columns must agree in name, order, dtype and rank.
Result<NodePtr> Concat(std::vector<NodePtr> inputs);

}  // namespace rowtree
