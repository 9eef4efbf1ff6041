// A source is a list of blocks. A block is a run of rows that can be read without those before it:
// a Parquet row group, a range of a text file, or a whole compressed file. A format only lists its
// blocks and reads one. The engine reads many at once, in order (execution/block_readers.h) or
// shuffled (operators/shuffle/block_mixer.h).
#pragma once

#include <functional>

#include "rowtree/data/block_row.h"
#include "rowtree/data/function.h"
#include "rowtree/io/file.h"

namespace rowtree {

// A shuffle's order depends on these numbers. So they must depend only on the file's contents, and
// not on where it is or on which columns are read.
struct Block {
  FilePtr file;
  int64_t offset = 0;
  int64_t size = 0;
  int64_t decoded_size = 0;  // An estimate of the bytes that the rows take, with all their columns.
  std::optional<int64_t> rows = std::nullopt;  // Unset if only reading tells.
};

// A Piece is what one call reads of a block.
struct Piece {
  Rows rows;
  int64_t count = 0;  // How many ids the rows use. One reference may stand for several rows.
  int64_t bytes = 0;  // How much of the block's decoded size was passed.
  bool last = false;
};

// Reads one block. It runs outside the compute pool, so it may block. One thread at a time uses it.
class BlockReader {
 public:
  virtual ~BlockReader() = default;

  // Fills the empty `out` with the fewest rows that pass `bytes` more of the decoded size, or with
  // all that are left. On failure, `out` has the rows before it.
  virtual Status Read(int64_t bytes, Piece* out) = 0;

  // Passes as many of these bytes as it can without decoding them, and returns how many those are.
  // It is called only before the first `Read`.
  virtual Result<int64_t> Skip(int64_t /*bytes*/) { return 0; }
};

using BlockReaderPtr = std::unique_ptr<BlockReader>;

// Returns a reader of a block with a known count, whose rows all count as equally large. If
// `aligned`, a piece runs on to a multiple of a power of two, where users' batches often end. Those
// then need no copying.
BlockReaderPtr ReadEvenRows(ReaderPtr reader, const Block& block, bool aligned = false);

// The blocks of one source. Any number of threads may use it at once.
class Blocks {
 public:
  virtual ~Blocks() = default;

  // Returns the blocks in the order of their rows. The first call may read from the files, and the
  // list is valid for as long as this object.
  virtual Result<std::span<const Block>> List() const = 0;

  // Returns a reader whose ids count up from `first`. Slow work belongs in its first `Read`.
  //
  // If every block has a count, `first` is the row's number in the source. Otherwise a shuffle
  // gives a BlockRow, and a reader in order gives 0 and renumbers the rows afterwards.
  virtual Result<BlockReaderPtr> Open(size_t block, RowId first, Purpose purpose) const = 0;

  // Returns the rows of one block, holes included. Unless the list has the count, this reads it.
  virtual Result<int64_t> Count(size_t block) const;

  // Returns larger blocks for a shuffle and for lanes, if listing these would cost every rank too
  // much. Otherwise it returns null.
  virtual Result<std::shared_ptr<const Blocks>> Coarser() const {
    return std::shared_ptr<const Blocks>();
  }

  // Returns whether a reader holds its whole block in memory, so that fewer should be open at once.
  virtual bool held_whole() const { return false; }

  // Returns whether a shuffle should go by blocks although the rows could be indexed.
  virtual bool too_large_to_index() const { return false; }
};

using BlocksPtr = std::shared_ptr<const Blocks>;

// Returns a reader of all the blocks that `list` gives at the first read, as if they were one.
BlockReaderPtr ReadAsOneBlock(std::function<Result<BlocksPtr>()> list, RowId first,
                              Purpose purpose);

// An operation whose rows lie in blocks.
class BlockSource {
 public:
  virtual ~BlockSource() = default;

  // Returns null if this instance has none, as when it reads a stream.
  virtual BlocksPtr blocks() const = 0;
};

// Returns the number of each block's first row and then the total, or nothing if any count is
// unknown.
std::vector<int64_t> FirstRows(std::span<const Block> blocks);

}  // namespace rowtree
