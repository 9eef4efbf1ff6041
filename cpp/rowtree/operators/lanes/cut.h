// Cutting a plan into lanes.
//
// The cut is chosen once, from the plan as it is written, so no pass of the optimizer can move it.
// Going down from the top, it passes the steps that a lane can run by itself (plan/lanewise.h), and
// puts a share (share.h) on the first step of each branch that has blocks or an index. Blocks come
// first, so that the rows are the same whether the files are on a disk or in a store.
#pragma once

#include "rowtree/operators/lanes/share.h"

namespace rowtree {

// Returns the plan with its shares. It fails at a step that cannot be cut.
Result<NodePtr> AddShares(const NodePtr& plan, int64_t lanes);

// Returns the plan of each lane in the group, given one with shares. They are not yet optimized.
Result<std::vector<NodePtr>> PlansOfLanes(const NodePtr& shared, int64_t lanes, LaneGroup* group);

// Returns the error for a step that cannot run in lanes.
Status CannotCut(const DatasetNode& step, std::string_view why);

}  // namespace rowtree
