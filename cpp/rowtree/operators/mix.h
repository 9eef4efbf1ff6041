// Drawing rows from several datasets at random.
#pragma once

#include "rowtree/engine/dataset_node.h"

namespace rowtree {

// Each row is the next of an input drawn by its weight. It ends when the input drawn has no more.
Result<NodePtr> Mix(std::vector<NodePtr> inputs, std::vector<double> weights, Seed seed);

}  // namespace rowtree
