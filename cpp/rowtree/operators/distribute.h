// Giving each rank its part of every batch.
#pragma once

#include "rowtree/operators/batch.h"

namespace rowtree {

// Replaces each batch with this rank's contiguous part of it, which always has ceil(size /
// world_size) rows. A short part is padded with copies of a row, and those are false in a new
// column named `mask`.
Result<NodePtr> Distribute(NodePtr batches, int64_t world_size, int64_t rank,
                           std::string mask = "valid");

// The rest also serves lanes/lanes.h, which gets a rank's rows in another way.

struct RankShare {
  int64_t world_size;
  int64_t rank;
  std::string mask;
  int64_t batch_size;  // Of a full batch.

  // Returns how many rows each rank gets of a batch of `rows`, padding included.
  int64_t PartOf(int64_t rows) const { return DivideUp(std::max(rows, batch_size), world_size); }

  // Turns the properties of the global batches into those of the rank's parts.
  Status InferPart(Properties* out) const;
  // Returns the columns that `part` needs of the batches. One must be left to give the lengths.
  NameList ColumnsNeeded(const DatasetNode& part, const Names& wanted) const;
};

struct RankBatcher {
  // Stacks a rank's `own` rows into a batch of `slots`, with filler for the holes and at the end.
  // If all are filler, `find_filler` gives the row to copy. If it has none, the batch is a hole.
  Status MakeBatch(Rows own, int64_t slots, RowId id,
                   const std::function<Status(Rows*)>& find_filler, Rows* out) const;

  const std::string& mask;
  const Batcher& batcher;
};

Status CheckRank(int64_t world_size, int64_t rank);

// The last step of `distribute`, which gives a rank's parts their ids.
Result<NodePtr> NumberSteps(NodePtr parts, int64_t world_size, int64_t rank);

}  // namespace rowtree
