// Reading a source's blocks in order, several at once.
#pragma once

#include "rowtree/engine/plan/blocks.h"
#include "rowtree/engine/plan/reader_operation.h"

namespace rowtree {

// Returns a reader of all the blocks' rows from row `first`. Later blocks are read ahead on other
// threads, within the memory limit. Where the counts are known, it reads no block before `first`.
Result<ReaderPtr> ReadInOrder(BlocksPtr blocks, const Context& context, uint64_t epoch_key,
                              int64_t first = 0);

}  // namespace rowtree
