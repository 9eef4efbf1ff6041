// Steps for a worker that is asked for one window of rows after another. Their rows were counted
// elsewhere. Each keeps its last reader, so that a stream is not read from its start every time.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

// Has the rows of `source`, with their ids, and opens only the slices that it reads (see slices.h).
// `counts` has the rows of each slice. A damaged slice has kEndless, so that no seek passes it.
Result<NodePtr> Splice(const NodePtr& source, const std::vector<int64_t>& counts);

// Has the `count` rows of `input`, which it reads as a whole, such as a shuffle of blocks.
Result<NodePtr> KeepReader(const NodePtr& input, int64_t count);

}  // namespace rowtree
