// How a row remembers the records that it was made from.
//
// A chunk's `Origins` point to a Lineage, which knows the origins of many rows. A lineage shares
// arrays that exist anyway, such as ids, and works out an answer only when asked. So tracing costs
// nothing for each row, until a step copies single rows from chunks with different lineages.
#pragma once

#include <array>

#include "rowtree/data/chunk.h"

namespace rowtree {

// What a lineage needs to find one row again. Only some sources use more than `row`.
struct RecordRef {
  int64_t row = 0;
  int64_t offset = 0;
  uint32_t file = 0;
};

// The origin of one row. It is valid while the `Origins` that it came from are.
struct RowOrigin {
  const LineagePtr* lineage;  // It points to null if the origin is unknown.
  RecordRef ref;
};

// A lineage is immutable, and any number of threads may use it at once.
class Lineage {
 public:
  enum class Kind : uint8_t { kRecords, kBatches, kOther };

  explicit Lineage(Kind kind = Kind::kOther) : kind_(kind) {}
  virtual ~Lineage() = default;

  Kind kind() const { return kind_; }

  // Returns the origin of a row. A lineage that only picks or orders the rows of others overrides
  // this, so that a copy of one row does not keep it alive. `self` points to this lineage.
  virtual RowOrigin Resolve(const LineagePtr& self, int64_t row) const { return {&self, {row}}; }

  // Appends what a row was made from, if it was made from other rows. Returns whether these lie
  // side by side, as after a zip, so that the row is a batch if they are batches.
  virtual bool Split(int64_t /*row*/, std::vector<RowOrigin>* /*parts*/) const { return false; }

 private:
  Kind kind_;
};

// Where a record is.
struct Location {
  std::optional<std::string> file = std::nullopt;  // Unset if it is in memory.
  std::optional<int64_t> offset = std::nullopt;    // Unset unless it is one run of bytes.
  std::optional<int64_t> record = std::nullopt;  // Its number in the file, unless it is uncounted.
  int64_t bytes_to_count = 0;                    // The most that `CountRecord` may read.
  bool whole_file = false;
};

// The lineage of a source, whose rows are records.
class Locator : public Lineage {
 public:
  Locator() : Lineage(Kind::kRecords) {}

  // It reads no file.
  virtual Location Locate(const RecordRef& ref) const = 0;
  // Counts the records before this one in its file. Override it if `Locate` may not know.
  virtual Result<int64_t> CountRecord(const RecordRef& ref) const { return ref.row; }
};

// Returns the origins of rows in memory, whose ids have their numbers.
Origins InMemory();

// Returns the origin of a row of a chunk that has these origins. `id` is that row's.
inline RowOrigin OriginOf(const Origins& origins, int64_t row, RowId id = {}) {
  if (!origins.lineage) return {&origins.lineage, {}};
  return origins.lineage->Resolve(origins.lineage, origins.by_id() ? id.row : origins.first + row);
}
inline RowOrigin OriginOf(const Chunk& chunk, int64_t row) {
  return OriginOf(chunk.origins, row, chunk.origins.by_id() ? chunk.ids[row] : RowId());
}

// Returns the chunk's origins in a form that does not depend on its ids.
Origins PinnedOrigins(const Chunk& chunk);
// Call this before you change the row numbers in a chunk's ids.
inline void PinOrigins(Chunk* chunk) { chunk->origins = PinnedOrigins(*chunk); }

// Gives the chunks of `rows`, from the `first_chunk` on, the consecutive rows of `origins`.
void SetOrigins(const Origins& origins, Rows* rows, size_t first_chunk = 0);

// These return the origins of rows that are made from the rows of some chunks:
// The same rows, end to end.
Origins ConcatenatedOrigins(std::span<const Chunk> chunks);
// The same, for rows whose ids count up from 0. Every copy of such a row keeps all of them alive.
Origins NumberedOrigins(std::span<const Chunk> chunks);
// One row of each chunk, side by side.
Origins ZippedOrigins(std::span<const Chunk> chunks);
// Batches of `size` rows.
Origins BatchedOrigins(const Chunk& rows, int64_t size);
// The items of batches. Those of batch `i` end before the row `ends[i]`.
Origins UnbatchedOrigins(const Chunk& batches, std::vector<int64_t> ends);
// Those of the rows of `all` that have these numbers. `all` must not depend on ids.
Origins SelectedOrigins(Origins all, Array<int64_t> rows);

// Gives the rows that a step makes, one of each, the origins of its input.
class OriginsOfInput {
 public:
  explicit OriginsOfInput(const Rows& input);

  // It leaves alone the chunks before `first_chunk`, and those that have origins.
  void GiveTo(Rows* made, size_t first_chunk) const;

 private:
  std::vector<Chunk> input_;  // Without columns. It is empty if no origin is known.
};

// Copies the origins of single rows, and keeps no chunk alive.
class OriginsBuilder {
 public:
  void Reserve(int64_t rows) { entries_.Reserve(rows); }

  void Add(const Chunk& chunk, int64_t row) { Add(OriginOf(chunk, row)); }
  void Add(const RowOrigin& origin) {
    const RecordRef& ref = origin.ref;
    *entries_.Extend(1) = {ref.row, ref.offset, ref.file, IndexOf(*origin.lineage)};
  }

  // Merges the rows that were added since the last call into one.
  void EndRow() { ends_.Append(entries_.size()); }
  // Returns the merged rows. What was added after the last of them stays.
  Origins Finish();

  // Returns each row that was added as a row of its own.
  Origins FinishUnmerged() &&;

 private:
  class List;
  struct Entry {
    int64_t row;
    int64_t offset;
    uint32_t file;
    uint32_t lineage;  // An index into `lineages_`.
  };

  // A lineage may be listed twice, which does no harm.
  uint32_t IndexOf(const LineagePtr& lineage) {
    const uint64_t hash = reinterpret_cast<uintptr_t>(lineage.get()) * 0x9E3779B97F4A7C15;
    uint32_t& index = recent_[hash >> (64 - kRecentBits)];
    if (index >= lineages_.size() || lineages_[index] != lineage) [[unlikely]] {
      index = static_cast<uint32_t>(lineages_.size());
      lineages_.push_back(lineage);
    }
    return index;
  }

  static constexpr int kRecentBits = 7;

  ArrayBuilder<Entry> entries_;
  ArrayBuilder<int64_t> ends_;
  std::vector<LineagePtr> lineages_;
  std::array<uint32_t, 1 << kRecentBits> recent_{};
};

// A record that a row was made from.
struct TracedRecord {
  std::shared_ptr<const Locator> locator;
  RecordRef ref;
};

// Appends the records that a row was made from.
void FindRecords(const RowOrigin& origin, std::vector<TracedRecord>* out);

// Returns the records of each row of a batch. What is no batch counts as a batch of one row.
std::vector<std::vector<TracedRecord>> TraceBatch(const RowOrigin& batch);

}  // namespace rowtree
