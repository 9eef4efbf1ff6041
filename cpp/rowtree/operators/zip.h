// Joining datasets side by side.
#pragma once

#include "rowtree/engine/dataset_node.h"

namespace rowtree {

// It ends with the shortest input.
Result<NodePtr> Zip(std::vector<NodePtr> inputs);

}  // namespace rowtree
