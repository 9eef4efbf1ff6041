// Joining sequences into rows of one length.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

// Concatenates the 1-D values of `columns`, which must have one length in each row, and cuts them
// every `length` elements. The last row is filled with `pad`: by default, zeros or empty texts.
// Other columns are dropped. It adds two int32 columns: `segment_ids` numbers the pieces of a row
// from 1, and `positions` numbers the elements of a piece from 0. Both are 0 on padding.
Result<NodePtr> Pack(NodePtr input, Names columns, int64_t length,
                     std::optional<Column> pad = std::nullopt);

}  // namespace rowtree
