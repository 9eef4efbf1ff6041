// An optional interface of Blocks, for a process that reads only some of a source's files.
#pragma once

#include "rowtree/engine/plan/blocks.h"

namespace rowtree {

// Without it, such a process lists the blocks of all the files.
class BlocksByFile {
 public:
  virtual ~BlocksByFile() = default;

  virtual size_t file_count() const = 0;
  // Returns blocks for one reading of the files from `first` to `end` in order. They give the rows,
  // holes and errors that reading the whole source gives there. It touches no other file.
  virtual Result<BlocksPtr> OfFiles(size_t first, size_t end) const = 0;
};

}  // namespace rowtree
