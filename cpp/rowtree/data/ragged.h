// Ragged batches: arrays of different lengths, laid end to end without padding.
//
// A ragged batch travels as one object, of Kind::kRagged, so operators move it as they move any
// value. The schema gives it the type of the array that it stands for, such as int64[32, None].
#pragma once

#include <functional>

#include "rowtree/data/object.h"
#include "rowtree/data/schema.h"

namespace rowtree {

// Returns whether the row's value is a ragged batch.
bool IsRaggedBatch(const Column& column, int64_t row);

// Returns the first row that differs from `*model` in a dimension after the first, or else size().
// Rows of length 0 fit any. `*model` is set to the first row that is longer, if there is one.
int64_t FindOtherTrailingShape(const Column& rows, int64_t* model);

struct RaggedBatch {
  // Returns a view of `rows`, which must be arrays whose trailing shapes agree.
  static RaggedBatch Of(const Column& rows);
  // If `encoded` lies in `memory`, the values may share that memory. Otherwise they are copied.
  static RaggedBatch Decode(object::View encoded, const Array<char>& memory = {});

  // Fails unless `values` is an array, and the offsets rise from 0 to its length.
  Status Check() const;
  // Appends the batch as an object.
  void Encode(ArrayBuilder<char>* out) const;

  int64_t size() const { return offsets.size() - 1; }
  ValueType type() const;
  // Returns a view with one row for each of the batch's.
  Column Unstack() const;

  Column values;           // It has one row, which holds the values of all the batch's rows.
  Array<int64_t> offsets;  // Row i is the values from offsets[i] to offsets[i + 1].
};

// Copies a column of objects, and calls `change` on the values of each ragged batch in it. That
// must keep their first length. On failure, `*out` holds the rows before the one that failed.
Status ChangeRaggedValues(const Column& column, const std::function<Status(Column*)>& change,
                          Column* out);

}  // namespace rowtree
