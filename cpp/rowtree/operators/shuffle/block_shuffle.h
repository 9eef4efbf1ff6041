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

}  // namespace rowtree
