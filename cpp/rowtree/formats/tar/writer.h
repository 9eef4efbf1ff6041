// Saving rows as WebDataset's tar shards.
#pragma once

#include "rowtree/formats/shard_format.h"

namespace rowtree {

// Writes a member for each value that is not null. A column's name is its suffix, with a further
// ".cls", ".txt", ".npy" or ".json" unless the name already says how the value is read. The column
// "__key__" gives the keys, which otherwise number the shard and the row. It serves one save.
std::shared_ptr<const ShardFormat> WebDatasetFormat();

}  // namespace rowtree
