// Lowering turns a plan into the readers that run it.
#pragma once

#include "rowtree/engine/plan/reader_operation.h"

namespace rowtree {

// Returns a reader of one epoch of any node, from row `first`, which may be past the end. Adjacent
// kernels share a stage where they can.
Result<ReaderPtr> OpenReader(const NodePtr& node, const Context& context, uint64_t epoch_key,
                             int64_t first = 0);

// Returns how many nodes, from `node` down, run in one stage. It is 0 if `node` is not a kernel.
int CountFused(const NodePtr& node);

// Reads an indexed node from row `first` by fetching each row by its number.
Result<ReaderPtr> OpenByNumber(const NodePtr& node, const Context& context, uint64_t epoch_key,
                               int64_t first);

// Returns what it is worth to count rows, so as to get to the row `first` of `node` by arithmetic.
// A checkpoint near that row is a cheaper way there than building an index.
Effort EffortToSeek(const DatasetNode& node, const Checkpoint& from, int64_t first);

// Returns a reader that reads and drops the first `count` rows of `input`, and gives the rest.
ReaderPtr Replay(ReaderPtr input, int64_t count, const Context& context);

}  // namespace rowtree
