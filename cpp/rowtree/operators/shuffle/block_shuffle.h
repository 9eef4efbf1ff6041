// Shuffles the rows of files in which single rows are not cheap to read: see block_mixer.h.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

// Returns whether `input` can be shuffled by blocks, and has no index that is cheap enough for a
// full permutation. It reads no file.
Result<bool> PrefersBlockShuffle(const NodePtr& input);

// The shuffle runs at the sources, and the steps of `input` then get the rows in the new order.
// This lists the blocks, so it may read from the files.
Result<NodePtr> BlockShuffle(NodePtr input, Seed seed);

// Returns the seed of `operation` if it is a shuffle by blocks.
std::optional<Seed> SeedOfBlockShuffle(const Operation& operation);

// A plan, cut where a step that reads blocks in an order of its own has to stand.
struct ShufflePoint {
  NodePtr below;
  std::vector<NodePtr> above;  // From the top down. Each has one input.

  // Returns `plan` with the steps `above` on it.
  Result<NodePtr> Above(NodePtr plan) const;
};

Result<ShufflePoint> FindShufflePoint(NodePtr node);

}  // namespace rowtree
