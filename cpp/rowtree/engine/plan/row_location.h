// These types name the file that a row came from, for when a later step fails on the row.
#pragma once

#include <map>

#include "rowtree/engine/plan/count.h"
#include "rowtree/io/file.h"

namespace rowtree {

struct RowLocation {
  Message text;            // "'a.tfrecord', row 7"
  FilePtr file = nullptr;  // If the row is a whole file.
};

// PartStarts records the first row of each file or other part of a source, as readers reach them.
// Any thread may use it.
class PartStarts {
 public:
  // `label` is what precedes a row's number in the part: "'a.tfrecord', row". Note only parts
  // that have rows. The part's first row is named by `first_number`.
  void Note(int64_t first_row, Message label, int64_t first_number = 0) const;
  RowLocation Locate(int64_t row) const;

 private:
  struct Part {
    Message label;
    int64_t first_number;
  };

  mutable std::map<int64_t, Part> parts_;  // Guarded by SharedStateMutex.
};

// Says where the row of `plan` with this number in its id came from. `bytes` is its faulty value.
// If a step has renumbered the rows, it names all sources that have files. The result may be empty.
Message Provenance(const NodePtr& plan, int64_t row, std::string_view bytes);

}  // namespace rowtree
