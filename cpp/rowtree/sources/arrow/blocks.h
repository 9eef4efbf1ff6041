// The blocks of Parquet and Arrow files.
#pragma once

#include "rowtree/data/lineage.h"
#include "rowtree/engine/plan/reader_operation.h"
#include "rowtree/sources/arrow/source.h"

namespace rowtree {

// Lists a table's blocks once, for a source and all its pruned forms. It lists a few hundred files
// at a time, so that reading in order starts soon however many there are. Any thread may use it.
class ArrowBlockList : public std::enable_shared_from_this<ArrowBlockList> {
 public:
  explicit ArrowBlockList(std::shared_ptr<const ArrowTable> table);

  // These read the columns of `input`.
  BlocksPtr ForShuffle(std::shared_ptr<const ArrowInput> input) const;
  Result<ReaderPtr> OpenInOrder(std::shared_ptr<const ArrowInput> input, const Context& context,
                                uint64_t epoch_key, int64_t first) const;

 private:
  class View;
  class WholeFiles;
  class InOrder;
  class BlockLocator;

  // The blocks of consecutive files. If one cannot be listed, they end there with its `failure`.
  // If all are counted, it locates a row by its number among them.
  struct Listing : Locator {
    // Works out the rest from `details`.
    void Finish();
    Location Locate(const RecordRef& ref) const override;

    std::vector<ArrowBlock> details;
    Status failure;
    std::vector<Block> blocks;
    std::vector<int64_t> firsts;  // See FirstRows.
    std::vector<Memo<int64_t>>
        counts;  // Of the blocks that were read to number a later one's rows.
  };
  using ListingPtr = std::shared_ptr<const Listing>;

  Result<ListingPtr> ListFiles(size_t first, size_t end) const;
  Result<ListingPtr> ListGroup(size_t group) const;
  Result<ListingPtr> ListAll() const;

  std::shared_ptr<const ArrowTable> table_;
  std::vector<Memo<ListingPtr>> groups_;
  Memo<ListingPtr> all_;
  Memo<std::vector<Block>> files_;  // Each as one block.
};

}  // namespace rowtree
