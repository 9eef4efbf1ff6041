// The checkpoints of a source that scans files for records.
#pragma once

#include "rowtree/data/function.h"
#include "rowtree/engine/plan/trail.h"
#include "rowtree/io/file.h"

namespace rowtree {

// A record at which a reading of the files in order can begin. The default is the first.
struct Bookmark {
  static Result<Bookmark> Of(const Checkpoint& checkpoint, const Files& files);
  // `position` counts the references before the record.
  Checkpoint At(int64_t position) const {
    return {.row = position, .state = {file, first_id, row, number, offset}};
  }

  int64_t file = 0;
  int64_t first_id = 0;  // Of the file's first row.
  int64_t row = 0;       // In the file.
  int64_t number = 0;    // These two are what the scanner says of the record.
  int64_t offset = 0;
};

// Returns the same references, and notes the bookmark of the first in each chunk. They begin with
// `start`, at `position`, and no chunk may hold records of two files.
ReaderPtr NoteBookmarks(ReaderPtr references, const Bookmark& start, int64_t position, Trail trail);

}  // namespace rowtree
