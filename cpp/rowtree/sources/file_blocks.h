// Cutting files of records into blocks, for formats that keep no list of their parts.
#pragma once

#include "rowtree/engine/plan/blocks.h"

namespace rowtree {

// Returns whether the file with this number, which starts with `head`, can be read from any byte.
using MayCut = std::function<bool(size_t file, std::string_view head)>;

struct FileBlocks {
  std::vector<Block> list;
  std::vector<size_t> files;  // The number of each block's file.
};

// Cuts plain files into ranges of about 2 MiB. A compressed file is one block, and so is every file
// if `may_cut` is null. Shuffles depend on the result, so it must never change.
Result<FileBlocks> CutIntoBlocks(const Files& files, const MayCut& may_cut);

}  // namespace rowtree
