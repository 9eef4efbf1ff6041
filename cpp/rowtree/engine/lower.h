// From a plan to the readers that run it.
#pragma once

#include "rowtree/engine/dataset_node.h"

namespace rowtree {

// Reads one pass. Kernels next to one another share a stage where they can.
Result<ReaderPtr> OpenReader(const NodePtr& node, const Context& context, uint64_t pass);

// How many nodes, from `node` down, run in one stage; 0 if it is no kernel.
int CountFused(const NodePtr& node);

}  // namespace rowtree
