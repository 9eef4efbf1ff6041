// Finding the records of a plain file on several threads.
//
// Each record's header leads to the next, so the thread of a range must guess where its first
// record starts. A range counts only if it starts where the one before it has ended. From any
// other, and from any fault, one thread goes on alone. So the references are those that it would
// have made.
#pragma once

#include "rowtree/engine/plan/reader_operation.h"
#include "rowtree/formats/byte_range.h"
#include "rowtree/sources/bookmark.h"

namespace rowtree {

// The files must be mapped, and hold records of one row each, end to end.
struct Scanning {
  // Returns a reader of the references to all records from the bookmark on.
  std::function<ReaderPtr(const Bookmark&)> open_alone;
  // Returns the references to the records that seem to start in a range of a file. They are
  // numbered from 0. Any thread may call it.
  std::function<Result<Chunk>(size_t file, ByteRange)> scan_range;
};

// `files` must last as long as `scanning` does.
ReaderPtr ScanAhead(const Files& files, Scanning scanning, const Bookmark& start,
                    const Context& context);

}  // namespace rowtree
