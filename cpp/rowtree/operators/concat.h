// Joining datasets end to end.
#pragma once

#include "rowtree/engine/plan/reader_operation.h"

namespace rowtree {

// Gives the rows of each input in turn. The columns must agree in name, order, dtype and rank.
Result<NodePtr> Concat(std::vector<NodePtr> inputs);

// Returns the sum of the counts of the node's inputs.
Result<int64_t> CountAllInputs(const NodePtr& node, const Counting& counting);

// Reads the node's inputs one after another. `order(i)` is the index of the i-th to be read.
using InputOrder = std::function<size_t(size_t)>;
Result<ReaderPtr> ReadInputsInOrder(const NodePtr& node, const Context& context, uint64_t epoch_key,
                                    int64_t first, InputOrder order);

}  // namespace rowtree
