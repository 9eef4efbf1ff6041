// Taking batches apart.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

// Makes a row of each slice along the first dimension, whose length all columns must share. A
// ragged batch gives its rows, and an object that is a list gives its items.
Result<NodePtr> Unbatch(const NodePtr& input);

// Appends the rows of these batches, as views. `input` is their dataset, if that is known.
Status UnbatchChunk(const Chunk& batches, const NodePtr& input, Rows* out);

}  // namespace rowtree
