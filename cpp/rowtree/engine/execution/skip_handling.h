// These wrappers hide skipped rows from operations. A skipped row travels through the plan as a
// hole, or as a note attached to a good row; see data/skipped_rows.h.
#pragma once

#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/plan/reader_operation.h"

namespace rowtree {

// Returns `wrap(input)`, where the wrapped reader sees only good rows. The note of each skipped row
// is attached to the next row that it makes, or to a hole at the end.
ReaderPtr CarrySkipped(ReaderPtr input, const std::function<ReaderPtr(ReaderPtr)>& wrap);

// As above, but it opens `input` at its good row `first`. In `context`'s trail too, only the good
// rows count.
Result<ReaderPtr> CarrySkipped(const NodePtr& input, const Context& context, uint64_t epoch_key,
                               int64_t first, const std::function<ReaderPtr(ReaderPtr)>& wrap);

// Returns `input` without its holes. Skipped rows are added to `log` as they are read.
Result<NodePtr> LogSkipped(const NodePtr& input, std::shared_ptr<SkipLog> log);

}  // namespace rowtree
