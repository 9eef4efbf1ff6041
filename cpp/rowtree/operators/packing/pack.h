// Joining sequences into rows of one length.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/operators/padding.h"

namespace rowtree {

// What becomes of a sequence that must stay whole, and is longer than a packed row.
enum class TooLong : uint8_t { kRaise, kTruncate, kDrop };

struct PackOptions {
  std::optional<Column> pad = std::nullopt;  // By default, zeros or empty texts.
  Padding pads = {};                         // These hold for single columns, in place of `pad`.
  // In this column, each piece's first element is -100, and so is the padding by default.
  std::optional<std::string> labels = std::nullopt;
  // If it is set, no sequence is cut, and rows are filled by best fit.
  std::optional<TooLong> whole = std::nullopt;
};

// Concatenates the 1-D values of `columns`, which must have one length in each row, and cuts them
// every `length` elements. Other columns are dropped. It adds two int32 columns: `segment_ids`
// numbers the pieces of a row from 1, and `positions` numbers the elements of a piece from 0. Both
// are 0 on padding. If it cuts, and the input has stored lengths, the result is indexed.
Result<NodePtr> Pack(NodePtr input, const Names& columns, int64_t length,
                     const PackOptions& options = {});

}  // namespace rowtree
