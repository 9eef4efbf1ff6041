// Files of token ids: Megatron's pairs of .bin and .idx, and flat files.
#pragma once

#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/formats/tokens/token_file.h"

namespace rowtree {

// The one column, `input_ids`, is int32. `indexes` has one for each file, which is null for a flat
// file. Local files are indexed, and remote ones are read by blocks.
Result<NodePtr> ReadTokens(const Files& files, const Files& indexes, const tokens::Layout& layout,
                           const OnError& on_error = nullptr);

}  // namespace rowtree
