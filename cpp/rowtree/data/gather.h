// Copying rows from many chunks into few.
#pragma once

#include "rowtree/data/chunk.h"

namespace rowtree {

// Collects references to rows, then copies them all column by column.
class Gatherer {
 public:
  // Adds a row under a new id. `table` needs no ids, and must not move or change until `Finish`.
  // If its origins go by id, the new id decides the row's.
  void Add(const Chunk& table, int64_t row, RowId id) {
    ids_.Append(id);
    if (!runs_.empty() && runs_.back().table == &table && runs_.back().end() == row) {
      ++runs_.back().count;
    } else {
      runs_.push_back({&table, row, 1});
    }
  }
  void Add(const Chunk& chunk, int64_t row) { Add(chunk, row, chunk.ids[row]); }

  // Returns copies of the rows, and empties the gatherer. Neighbours of one layout share a chunk.
  Rows Finish();

 private:
  struct Run {
    const Chunk* table;
    int64_t first;
    int64_t count;

    int64_t end() const { return first + count; }
  };

  static Column Copy(std::span<const Run> runs, size_t index, int64_t rows);
  static Origins CopyOrigins(std::span<const Run> runs, const Array<RowId>& ids);

  std::vector<Run> runs_;
  ArrayBuilder<RowId> ids_;
};

// Returns `rows`, which must not be empty, as one chunk. It copies only if there are several.
// Columns are matched by name and must agree in dtype and rank. But an empty value fits any dtype,
// a null fits any type, and if some values are objects, the others become objects too.
Result<Chunk> Concatenate(const Rows& rows);

}  // namespace rowtree
