// Running a rank's lanes, and making its part of each global batch from their rows.
#pragma once

#include "rowtree/operators/distribute.h"
#include "rowtree/operators/lanes/share.h"

namespace rowtree {

struct LaneLayout {
  RankShare rank;
  int64_t lanes;
  int64_t steps;  // In one epoch.

  // Returns how many rows each lane gives to a global batch.
  int64_t rows_of_lane() const { return rank.batch_size / lanes; }
};

// Returns a reader of the rank's batches from step `first`. `shared` is the plan of their rows, as
// AddShares made it.
Result<ReaderPtr> ReadLanes(NodePtr shared, LaneLayout layout, Batcher batcher,
                            const Context& context, uint64_t epoch_key, int64_t first);

}  // namespace rowtree
