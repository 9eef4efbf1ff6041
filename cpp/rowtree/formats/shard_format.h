// A file format that rows can be saved in.
#pragma once

#include <memory>

#include "rowtree/data/chunk.h"
#include "rowtree/data/schema.h"

namespace rowtree {

// The settings that all files of a set must share, when each is written by a separate process. A
// writer may enlarge them and then reports the new ones. Files that were written with smaller
// settings must be written again.
struct SetTerms {
  std::optional<Schema> schema;  // It is unset if there are no rows.
  int64_t header_size = 0;       // Only MindRecord uses this and the fields below.
  int64_t page_size = 0;
  uint32_t set_id = 0;
};

// Writes one file of a set, with any side files. It is not thread-safe.
class ShardWriter {
 public:
  virtual ~ShardWriter() = default;

  // Is called before `Append`, if the set's schema is known by then.
  virtual Status Begin(const Schema& /*schema*/) { return {}; }

  // Appends records that `ShardFormat::Encode` made.
  virtual Status Append(const Column& records) = 0;

  // `schema` covers all rows of the set: a length is kVaries unless they agree on it. Without
  // rows, a type may be unknown. Once all of a set are finished, its files are whole and closed,
  // but not synced.
  virtual Status Finish(const Schema& schema) = 0;
};

// The values that a format stores. A save refuses any other before the format sees it.
enum class Keeps : uint8_t {
  kArrays,  // Each column has one dtype and rank, and no objects. Its only nulls are NaN and NaT.
  kTyped,   // Nulls and objects too, if one Arrow type holds each column. `Begin` is always called.
  kAnything,  // The schema gives no types.
};

class ShardFormat {
 public:
  virtual ~ShardFormat() = default;

  virtual Keeps keeps() const { return Keeps::kArrays; }

  // Makes one bytes value of each row, on any thread. The rows of a set all have the same names.
  // On failure, `*records` holds the rows before the one that failed.
  virtual Status Encode(const Table<Column>& table, int64_t rows, Column* records) const = 0;

  // Returns the writer of `names[shard]` in `folder`. `names` lists the whole set, without side
  // files.
  virtual Result<std::unique_ptr<ShardWriter>> OpenShard(const std::string& folder,
                                                         const NameList& names,
                                                         size_t shard) const = 0;
};

}  // namespace rowtree
