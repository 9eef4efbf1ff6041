// A slice is the blocks of some of a source's files. One process can count it or read it, without
// touching the other files.
#pragma once

#include "rowtree/engine/plan/reader_operation.h"

namespace rowtree {

// Returns how many slices the source has. One that does not list its blocks by file is a single
// slice. One without blocks has none if it is indexed, or if only reading it tells its count.
Result<size_t> CountSlices(const NodePtr& source);

// Counts the rows of a slice, holes included. It reads as little as it can.
Result<int64_t> CountRowsOfSlice(const NodePtr& source, size_t slice);

struct SourceSlice {
  NodePtr plan;
  std::vector<int64_t> firsts = {};  // The first row of each block, if those are known.
};

// Returns one slice, whose ids count up from `first_id`. `source` may have been optimized.
Result<SourceSlice> SliceOf(const NodePtr& source, size_t slice, int64_t first_id);

}  // namespace rowtree
