// Stacking rows.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/operators/padding.h"

namespace rowtree {

// Stacks each `size` rows along a new first dimension. Their shapes and dtypes must agree, except
// for the first lengths of the columns in `ragged`, which become ragged batches (data/ragged.h).
// A null integer, bool or array is an error.
Result<NodePtr> Batch(const NodePtr& input, int64_t size, bool drop_remainder = false,
                      Names ragged = {});

// As Batch, but first pads the rows of each batch to one shape.
Result<NodePtr> PaddedBatch(const NodePtr& input, int64_t size, Padding padding = {},
                            bool drop_remainder = false);

// Makes batches of rows.
struct Batcher {
  // Stacks `rows`, which must not be empty, into one batch. Holes are left out of it.
  Status MakeBatch(Rows rows, Rows* out) const;
  // Makes a batch of each `size` rows, or none if it fails. All the rows must have one shape.
  Status Stack(const Chunk& rows, int64_t size, Rows* out) const;
  // Pads the uneven lists in each row, where the schema says that their column holds arrays.
  Status PadUneven(Chunk* rows) const;
  Batcher OnlyFor(const Names& columns) const;

  // The dataset of the rows, as it was written. It is null if they were in a batch before, and
  // then their nulls are not refused.
  NodePtr input = nullptr;
  std::optional<Padding> padding = std::nullopt;
  Names ragged = {};
};

struct Stacking {
  int64_t size;
  bool drop_remainder;
  Batcher batcher;
};

// Returns the arguments of `operation` if it is a batch.
std::optional<Stacking> StackingOf(const Operation& operation);

// Returns the error for a null in one of the `rows`, which names the row and its file.
// If the null has no type, as Python's None has not, it is taken for a list.
Status NullInBatch(const Chunk& rows, size_t index, int64_t row);

}  // namespace rowtree
