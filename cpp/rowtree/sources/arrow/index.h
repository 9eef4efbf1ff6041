// Fetching any row of a table whose batches are mapped or in memory.
#pragma once

#include "rowtree/engine/plan/stored_lengths.h"
#include "rowtree/sources/arrow/reader.h"

namespace rowtree {

// Holds all the batches of a table. It copies none. Any number of threads may use it.
class ArrowIndex : public Locator, public std::enable_shared_from_this<ArrowIndex> {
 public:
  static Result<std::shared_ptr<const ArrowIndex>> Load(const ArrowInput& input);

  int64_t size() const { return selection_ ? selection_->size() : stored(); }
  Location Locate(const RecordRef& ref) const override;

  // `input` may have fewer columns than were loaded. The rows are copies, which anyone may change.
  Fetcher OpenFetcher(std::shared_ptr<const ArrowInput> input) const;
  // `input` must have just one column, whose values are lists of numbers.
  StoredColumnPtr OpenColumn(std::shared_ptr<const ArrowInput> input) const;

 private:
  class Fetch;
  class Lists;

  // A stream's batches, or a gap.
  struct Stream {
    Message name;
    int64_t name_start = 0;  // The first row under that name.
    FilePtr file;
    arrow::Owned<arrow::CSchema> schema;
    ArrowTable::Gap gap;
  };

  struct Batch : ArrowBatch {
    size_t stream;
  };

  int64_t stored() const { return starts_.back(); }
  int64_t StoredRow(int64_t row) const { return selection_ ? (*selection_)[row] : row; }
  size_t FindBatch(int64_t stored_row) const;
  void Add(ArrowBatch batch);

  std::vector<Stream> streams_;
  std::vector<Batch> batches_;
  std::vector<int64_t> starts_ = {0};  // The first row of each batch, and then the total.
  std::optional<Array<int64_t>> selection_;
};

}  // namespace rowtree
