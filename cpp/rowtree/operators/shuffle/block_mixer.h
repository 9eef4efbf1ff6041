// Mixes the rows of many blocks in one reading and in bounded memory.
//
// The blocks are dealt at random into 32 queues of about equal size, so that each queue holds other
// files than the rest. All queues are read at once, in steps that take from each in proportion to
// its size; so they end together, and a block of any size is streamed. The steps are collected into
// rounds of about 64 MiB, and each round's rows are permuted.
//
// The order is a function of the key and of the blocks' sizes. Saved states depend on all of it.
#pragma once

#include "rowtree/engine/plan/reader_operation.h"
#include "rowtree/operators/shuffle/block_inputs.h"

namespace rowtree {

// Fails if the blocks are too few or too uneven to mix, and too large to be held all at once.
Status CheckMixable(const InputBlocks& blocks);

// How much a mixer holds at once.
struct MixWindow {
  int64_t queues;
  int64_t round_bytes;
  bool whole;  // The blocks do not mix unless all their rows are one round.
};

// Returns the window of each of `lanes` mixers that divide these blocks among themselves. It fails
// as CheckMixable does.
Result<MixWindow> DivideWindow(const InputBlocks& blocks, int64_t lanes);

// Returns a reader of all the blocks' rows, in the order that `key` draws, from row `first`. It
// notes a checkpoint on the context's trail for each round.
Result<ReaderPtr> MixBlocks(std::shared_ptr<const InputBlocks> blocks, MixWindow window,
                            uint64_t key, const Context& context, uint64_t epoch_key,
                            int64_t first);

}  // namespace rowtree
