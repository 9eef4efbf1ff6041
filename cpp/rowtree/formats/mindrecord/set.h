// MindRecord files that are read as one run of rows.
#pragma once

#include <deque>

#include "rowtree/data/lineage.h"
#include "rowtree/formats/mindrecord/shard.h"

namespace rowtree::mindrecord {

// How a file came to be read, which decides what is asked of the other shards of its set.
enum class Found : uint8_t {
  kListed,   // It was named. Other shards that are read must be of the same save.
  kMatched,  // A glob or a folder matched it. The other shards must also exist.
  kAsSet,    // It was named to read its whole set.
};

// It is thread-safe, and holds no descriptor.
class ShardSet : public Locator, public std::enable_shared_from_this<ShardSet> {
 public:
  // `found` has an entry for each file.
  static Result<std::shared_ptr<const ShardSet>> Open(const Files& files,
                                                      std::span<const Found> found);

  const Files& files() const { return files_; }
  int64_t rows() const { return starts_.back(); }
  // A length is kVaries unless the files agree on it.
  const Fields& fields() const { return fields_; }
  const Schema& schema() const { return schema_; }

  // Returns the shard that holds `row`, and the row's number in that shard.
  std::pair<const Shard*, int64_t> Find(int64_t row) const;

  // A row lies in two pages, so it has no one offset.
  Location Locate(const RecordRef& ref) const override {
    const auto [shard, number] = Find(ref.row);
    return {.file = shard->file()->path(), .record = number};
  }

 private:
  Status AddSiblings(const File& member, const Header& header);
  Status Add(FilePtr file, Header header);

  Files files_;
  std::deque<Shard> shards_;
  std::vector<int64_t> starts_ = {0};
  const Shard* model_ = nullptr;  // The first with rows, or else the first.
  Fields fields_;
  Schema schema_;
};

}  // namespace rowtree::mindrecord
