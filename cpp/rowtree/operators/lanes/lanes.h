// Lanes let a rank do only its share of the work, whatever the steps before the batch.
//
// The plan below the batch runs once for each lane, over that lane's share of every source (cut.h).
// A global batch is one equal part from each lane, in order, and a rank runs the lanes that its
// rows come from (lane_reader.h). So the batches depend on the lanes, and not on the ranks.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

inline constexpr int64_t kMaxLanes = 1 << 16;

// As Distribute. The batches must be endless, or countable without running the plan.
Result<NodePtr> DistributeInLanes(const NodePtr& batches, int64_t world_size, int64_t rank,
                                  std::string mask, int64_t lanes);

}  // namespace rowtree
