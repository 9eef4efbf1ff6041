// Reading the parts of an Arrow table, or of one of its blocks, in order.
#pragma once

#include <functional>

#include "rowtree/data/lineage.h"
#include "rowtree/sources/arrow/source.h"

namespace rowtree {

struct ArrowBatch {
  ArrowArrays arrays;
  int64_t offset = 0;  // Where its rows start in the arrays.
  int64_t rows = 0;
};

// Returns the stream's next batch, or nothing at its end.
Result<std::optional<ArrowBatch>> NextBatch(arrow::CStream* stream);

// Names a row in an error, by its number in the part that is called `part`.
Message RowOfPart(const Message& part, int64_t row);

// Appends a hole for each id. It fails instead, unless bad rows are to be skipped.
Status AddGap(const ArrowTable::Gap& gap, const OnError& on_error, std::span<const RowId> ids,
              Rows* out);

class ArrowReader : public RowReader, public BlockReader {
 public:
  using Opener = std::function<Result<ArrowTable::Parts>()>;

  // It calls `open` when it is first read. `input` has the columns to read.
  //
  // If `origins` go by id, all rows get them. Other origins hold for the stored rows of a block,
  // as its parts number them. Without any, each part that has a name is taken for a file.
  ArrowReader(std::shared_ptr<const ArrowInput> input, Opener open, RowId first,
              Origins origins = {});

  Status Next(int64_t max_rows, Rows* out) override;
  Status Read(int64_t bytes, Piece* out) override;

 private:
  // Moves on until there are stored rows to pass, or none is left.
  Status Advance();
  Status TakePart();
  Status TakeBatch();
  // Passes at most `most` stored rows, and appends those that are kept. Returns how many it passed.
  Result<int64_t> Pass(int64_t most, Rows* out);
  Status Import(const Array<RowId>& ids, Rows* out) const;
  // Returns the origins of the batch's rows.
  Origins OriginsOfBatch() const;

  std::shared_ptr<const ArrowInput> input_;
  Opener open_;
  Origins origins_;
  RowId next_;
  bool ended_ = false;

  ArrowTable::Parts parts_;
  ArrowTable::Part part_;
  Message name_;
  Origins named_;  // Of the stored rows under that name.
  std::optional<BatchImporter> importer_;

  // The rest is about the batch or the gap at hand.
  ArrowBatch batch_;
  int64_t first_row_ = 0;  // The number of its first stored row, under `name_`.
  int64_t stored_ = 0;
  int64_t passed_ = 0;  // Of the stored rows.
  int64_t taken_ = 0;   // Of the batch's rows.
};

}  // namespace rowtree
