// What the engine asks of a table that another library reads, such as pyarrow.
#pragma once

#include "rowtree/data/function.h"
#include "rowtree/engine/plan/blocks.h"
#include "rowtree/formats/arrow/abi.h"

namespace rowtree {

// A block of one of a table's files, such as a row group.
struct ArrowBlock : Block {
  size_t file_index = 0;
  int64_t number = 0;  // The table knows it by this within the file.
  // The number of its first row in the file. If it is unset, the earlier blocks are uncounted,
  // and the block's parts number its rows from 0.
  std::optional<int64_t> first_row;
};

// An ArrowTable can be read as a series of Arrow streams. Any of its methods may block.
class ArrowTable : public UserCode {
 public:
  struct Traits {
    bool fresh = false;   // Nothing else uses the memory of a batch, so rows may be views of it.
    bool sliced = false;  // It is one slice of a table, whose other rows other workers read.
    // Its batches stay in memory or in mapped files, so it costs little to hold them all.
    bool indexed = false;
    size_t files_of_blocks = 0;  // How many files it has, if it can read them block by block.
    // If it is indexed, these may be the numbers of its rows among those of its batches.
    std::optional<Array<int64_t>> selection;
  };

  // Rows that could not be read.
  struct Gap {
    Message why;
    int64_t rows = 0;
  };

  // A Part has a stream or a gap. One with neither marks the end.
  struct Part {
    arrow::Owned<arrow::CStream> stream;
    Gap gap;
    // If a new file or partition starts here, this is its name. Errors count rows from its start.
    std::optional<Message> name;
    std::optional<int64_t> first_row;  // It is set if the rows do not follow those before.

    // If a filter has dropped rows, the stream has one batch, which is `kept` of `stored` rows.
    std::optional<Array<int64_t>> kept;
    int64_t stored = 0;
    // In a block without a count, each stored row counts for this much of the decoded size.
    int64_t row_bytes = 1;
  };

  // A PartReader reads once, on one thread at a time.
  class PartReader {
   public:
    virtual ~PartReader() = default;
    virtual Result<Part> Next() = 0;
  };
  using Parts = std::unique_ptr<PartReader>;

  virtual const Traits& traits() const = 0;

  // Starts to read all of it. Each stream must hold at least `fields`, in any order.
  virtual Result<Parts> Open(const NameList& fields, Purpose purpose) const = 0;

  // Appends the blocks of the files from `first` to `end`. On failure, it has appended those of the
  // files before the bad one.
  virtual Status ListBlocks(size_t first, size_t end, std::vector<ArrowBlock>* out) const = 0;
  // Starts to read a block. If it is `shuffled`, many others are open, and it must hold little.
  virtual Result<Parts> OpenBlock(const ArrowBlock& block, const NameList& fields,
                                  bool shuffled) const = 0;

  // Returns the number of rows, if it is known without reading them.
  virtual Result<std::optional<int64_t>> Size() const = 0;

  // Saved states know the table by these two. The text must hold what decides the rows, but no path
  // and no secret; see Operation::Identify.
  virtual std::string identity() const = 0;
  virtual Result<Files> FindFiles() const = 0;
};

}  // namespace rowtree
