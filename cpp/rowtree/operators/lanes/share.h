// A share is the step at which a lane gets its own rows: every row below it goes to one lane in
// each pass. Dealing depends on the epoch key, which is why all lanes run with the same keys.
#pragma once

#include "rowtree/engine/plan/reader_operation.h"
#include "rowtree/operators/lanes/split_block.h"

namespace rowtree {

// The lanes that one reader runs.
struct LaneGroup {
  int64_t first;
  int64_t end;
  Context context = {};
  HeldBytes held = std::make_shared<std::atomic<int64_t>>(0);
  bool remote = false;  // A share sets it if it reads from a store.
};

class Share {
 public:
  virtual ~Share() = default;

  // Returns the step as each lane of the group runs it.
  virtual Result<std::vector<NodePtr>> ForLanes(const NodePtr& node, LaneGroup* group) const = 0;
};

// Deals the rows of an indexed input. Each run of `lanes` rows gives one to every lane.
Result<NodePtr> ShareRows(const NodePtr& input, int64_t lanes);

// Returns whether `node` is a source with blocks, or picks some rows of such sources by position.
Result<bool> HasBlocksToShare(const NodePtr& node);

// Deals the blocks of `node`, which must have them or be a shuffle by blocks. A source that can
// only be read from its start counts as one block. If `exact`, the rows are counted, and each lane
// gets its EvenShare of them.
Result<NodePtr> ShareBlocks(const NodePtr& node, int64_t lanes, bool exact);

}  // namespace rowtree
