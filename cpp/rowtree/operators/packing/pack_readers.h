// Packing rows that are read in order. The inputs have no holes, and begin where `from` says.
#pragma once

#include "rowtree/data/function.h"
#include "rowtree/engine/plan/trail.h"
#include "rowtree/operators/packing/pack.h"
#include "rowtree/operators/packing/packed_rows.h"

namespace rowtree {

struct PackReading {
  std::shared_ptr<const PackedLayout> layout;
  std::string name;  // Of the step, for errors.
  Trail trail;
  Checkpoint from;  // Its state is how many elements of the input's row are packed already.
  bool endless;
};

// Lays the rows end to end, and cuts them wherever a packed row is full.
ReaderPtr PackByCutting(ReaderPtr input, const PackReading& reading);

// Keeps each row whole. It takes a window of rows that would fill 64 packed rows, and puts each,
// from the longest down, where it leaves the least room. Saved states depend on this.
ReaderPtr PackByBestFit(ReaderPtr input, PackReading reading, TooLong too_long);

}  // namespace rowtree
