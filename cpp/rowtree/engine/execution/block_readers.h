// Reading a source's blocks in order, several at once.
#pragma once

#include "rowtree/engine/plan/blocks.h"
#include "rowtree/engine/plan/reader_operation.h"

namespace rowtree {

// Returns a reader of all the blocks' rows from row `first`. Later blocks are read ahead on other
// threads, within the memory limit. It begins with the block that holds `first` if the counts are
// known. Otherwise it goes by the context's trail, and the ids count up from `first_id`.
Result<ReaderPtr> ReadInOrder(BlocksPtr blocks, const Context& context, uint64_t epoch_key,
                              int64_t first = 0, int64_t first_id = 0);

// Brings a new reader to where an earlier one had passed so many bytes, as a checkpoint says.
Status PassBytes(BlockReader* reader, int64_t bytes);

}  // namespace rowtree
