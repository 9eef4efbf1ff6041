// Writing Megatron's pair of files, NAME.bin and NAME.idx.
#pragma once

#include "rowtree/formats/shard_format.h"

namespace rowtree {

// Takes rows of one column, which holds a list of integers. Each becomes a document of one
// sequence. Integers of up to 16 bits keep their dtype, and the others are stored as int32.
std::shared_ptr<const ShardFormat> TokenFormat();

}  // namespace rowtree
