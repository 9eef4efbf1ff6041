// Packing by arithmetic. Packed row n holds the elements from n * length on, so an index of the
// elements before every 64th row of the input leads to any of them.
#pragma once

#include "rowtree/operators/packing/epoch_index.h"
#include "rowtree/operators/packing/packed_rows.h"
#include "rowtree/operators/packing/stored_rows.h"

namespace rowtree {

struct ElementsBefore {
  int64_t row;
  int64_t elements;
};
using PackIndex = EpochIndex<ElementsBefore>;

// It gives the rows that PackByCutting would. Any number of threads may use it at once.
class PackFetcher {
 public:
  // `input` must have the stored lengths of the layout's inputs.
  static Result<PackFetcher> Open(const NodePtr& input, std::shared_ptr<const PackedLayout> layout,
                                  std::shared_ptr<const PackIndex> index);

  Result<int64_t> Count() const;
  Status Fetch(std::span<const RowId> positions, Rows* out) const;

 private:
  class Cursor;

  // Returns an entry that is before this element of the epoch, or else the first.
  Result<ElementsBefore> Find(uint64_t epoch_key, int64_t element) const;
  Result<std::vector<ElementsBefore>> Extend(uint64_t epoch_key, ElementsBefore last,
                                             int64_t entries) const;

  std::shared_ptr<const StoredRows> rows_;
  std::shared_ptr<const PackedLayout> layout_;
  std::shared_ptr<const PackIndex> index_;
  bool reordered_ = false;  // If false, one index serves all epochs.
};

}  // namespace rowtree
