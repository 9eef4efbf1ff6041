// The buffer from which a shuffle draws its rows.
#pragma once

#include "rowtree/engine/plan/reader_operation.h"
#include "rowtree/operators/shuffle/buffer_order.h"

namespace rowtree {

// Returns a reader that fills `capacity` slots from `input`, and goes on from the step `first_step`
// of `order`. It notes checkpoints on the context's trail, and drops its first `dropped` rows.
// `references` says that the rows only tell where records are.
ReaderPtr ShuffleThroughBuffer(ReaderPtr input, int64_t capacity, BufferOrder order,
                               int64_t first_step, int64_t dropped, bool references,
                               const Context& context);

}  // namespace rowtree
