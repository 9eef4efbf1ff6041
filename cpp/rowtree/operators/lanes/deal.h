// Dealing a source's blocks to the lanes. Saved states depend on all of it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rowtree {

// A lane's part of one block. The block's weight is laid out as places, and the lane has those
// from `begin` to `end`. split_block.h says which rows they stand for.
struct BlockPart {
  size_t block;
  int64_t begin;
  int64_t end;
};

// Returns how many of `total` things are a lane's. The first lanes get one more than the others.
inline int64_t EvenShare(int64_t total, int64_t lanes, int64_t lane) {
  return (total / lanes) + (lane < total % lanes ? 1 : 0);
}

// Returns each lane's parts, in the order of their blocks.
//
// The blocks go in a random order to the lane with the most room. Those that fit nowhere are split
// among neighbouring lanes, which mostly run on one rank. If `exact`, each lane gets its EvenShare
// of the weight. Otherwise it may get an eighth more or less, so that fewer blocks are split.
std::vector<std::vector<BlockPart>> DealBlocks(std::span<const int64_t> weights, int64_t lanes,
                                               uint64_t key, bool exact);

}  // namespace rowtree
