// Chunks, which hold many rows column by column. They are what operators exchange.
#pragma once

#include <vector>

#include "rowtree/base/random.h"
#include "rowtree/data/column.h"
#include "rowtree/data/names.h"

namespace rowtree {

// Identifies a row wherever operators move it. With a seed, it decides the row's random draws.
struct RowId {
  int64_t row;         // The row's number in its source.
  uint64_t epoch_key;  // Derived from the epoch and the iteration of each enclosing repeat.

  // Returns the key for this row's random draws in the step that has `seed`.
  uint64_t Key(uint64_t seed) const { return DeriveKey(DeriveKey(seed, epoch_key), row); }
  // Returns the id of the `i`-th row that is made from this one.
  RowId Child(int64_t i) const { return {row, DeriveKey(~epoch_key, i)}; }
};

// Returns `count` ids with consecutive row numbers, starting at `first`.
Array<RowId> ConsecutiveIds(RowId first, int64_t count);

struct SkippedRows;
class Lineage;
using LineagePtr = std::shared_ptr<const Lineage>;

// Says which records the rows of a chunk were made from. See lineage.h.
struct Origins {
  static constexpr int64_t kById = -1;

  LineagePtr lineage = nullptr;  // It is null if they are unknown.
  // The lineage's number for the chunk's first row. With kById, each row's id has its number.
  int64_t first = kById;

  bool by_id() const { return first == kById; }
  // Returns whether these origins hold for the rows of `other` too, wherever those are moved.
  bool SharesIds(const Origins& other) const {
    return by_id() && other.by_id() && lineage == other.lineage;
  }
  // Returns the origins of the rows from `row` on.
  Origins From(int64_t row) const { return {lineage, by_id() ? kById : first + row}; }
};

// Rows whose values agree in dtype and rank, column by column. Each column has one row for each id.
// Copies and slices share memory. A chunk without columns serves as a list of row numbers.
struct Chunk : Table<Column> {
  Array<RowId> ids;
  // Reports of bad rows that were skipped upstream. If it is set, the chunk has exactly one row.
  std::shared_ptr<const SkippedRows> skipped_rows = nullptr;
  // If true, that one row was itself skipped. It has no columns, and only keeps its position.
  bool hole = false;
  Origins origins = {};

  int64_t size() const { return ids.size(); }
  Chunk Slice(int64_t first, int64_t count) const;
  // Returns the same rows with only the `wanted` columns, or with all of them if that is nullopt.
  Result<Chunk> SelectColumns(const std::optional<Names>& wanted) const;
};

// Returns whether names, dtypes and ranks agree, so that the rows of both could share a chunk.
bool SameLayout(const Table<Column>& a, const Table<Column>& b);

// Reorders the columns to match `names`, those of earlier rows. Fails if the sets of names differ.
Status AlignColumns(const Names& names, Chunk* chunk);

// A queue of consecutive rows, held in any number of chunks. There are several when the rows come
// from several sources, or when a user's function changes the layout from one row to the next.
class Rows {
 public:
  Rows() = default;
  explicit Rows(Chunk chunk) { Append(std::move(chunk)); }

  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t ByteSize() const;
  // No chunk is empty. The span is valid until rows are added or taken.
  std::span<const Chunk> chunks() const { return std::span(chunks_).subspan(first_); }
  std::span<Chunk> chunks() { return std::span(chunks_).subspan(first_); }

  void Append(Chunk chunk);
  void Append(Rows rows);
  // Removes and returns the first `count` rows, or all if there are fewer.
  Rows TakeFront(int64_t count);

 private:
  std::vector<Chunk> chunks_;
  size_t first_ = 0;  // The chunks before this index have been taken.
  int64_t size_ = 0;
};

}  // namespace rowtree
