// Copying rows from many chunks into few.
#pragma once

#include "rowtree/core/chunk.h"

namespace rowtree {

// Notes which rows are wanted, then copies them column by column.
class Gatherer {
 public:
  // `chunk` must stay where it is until `Finish`.
  void Add(const Chunk& chunk, int64_t row, int64_t count = 1) {
    if (!runs_.empty() && runs_.back().chunk == &chunk && runs_.back().end() == row) {
      runs_.back().count += count;
    } else {
      runs_.push_back({&chunk, row, count});
    }
  }

  // The rows in new memory: one chunk for each stretch of one layout.
  Rows Finish();

 private:
  struct Run {
    const Chunk* chunk;
    int64_t first;
    int64_t count;

    int64_t end() const { return first + count; }
  };

  static Chunk Copy(std::span<const Run> runs);

  std::vector<Run> runs_;
};

// One chunk of all `rows`, which are not copied if they are one already. Columns are matched by
// name and must agree in dtype and rank, but a value with no elements goes with any dtype.
Result<Chunk> Concatenate(const Rows& rows);

}  // namespace rowtree
