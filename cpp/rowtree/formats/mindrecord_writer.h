// Saving rows as MindRecord.
#pragma once

#include "rowtree/formats/shard_format.h"

namespace rowtree {

// For one save. The files of a set must agree on the size of their pages, so none is whole until
// the last is finished.
std::shared_ptr<const ShardFormat> MindRecordFormat();

}  // namespace rowtree
