// Reading many parts of files at once, with little memory for each.
#pragma once

#include "rowtree/io/file.h"

namespace rowtree {

struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;
};

// Returns a stream from the start of `range` to the end of the file. It reads ahead only within the
// range, and past it takes little at a time, which suits finishing one last row.
std::unique_ptr<ByteStream> OpenRange(FilePtr file, ByteRange range);

// Returns a view of `file` whose streams are those of OpenRange. Like a remote file it cannot be
// mapped, so reading it adds nothing to the resident memory. One thread at a time may use it.
FilePtr StreamedView(FilePtr file);

}  // namespace rowtree
