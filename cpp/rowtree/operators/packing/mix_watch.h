// When the weights of a mix change on resuming, they change after the rows that went into the steps
// so far. The engine reads ahead by a varying amount, so it finds those rows by making the last
// step again, while the mix hands out one row at a time and only when asked.
#pragma once

#include <map>
#include <mutex>

#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

// Any thread may use it.
class MixWatch {
 public:
  struct Seen {
    uint64_t epoch_key = 0;
    std::vector<int64_t> rows = {};  // How many the mix has given, in each lane.
  };

  void Note(int64_t lane, RowId end);
  // Returns what was noted, and forgets it.
  Seen Take();

 private:
  std::mutex mutex_;
  Seen seen_;
};

// Makes one row of an epoch on this thread, and reads nothing ahead.
Status MakeRowAlone(const NodePtr& root, int64_t epoch, int64_t row, std::string_view cursor);

}  // namespace rowtree
