// Counting a dataset's rows.
#pragma once

#include "rowtree/consumers/tree_getters.h"

namespace rowtree {

class DatasetSizeGetter : public TreeGetters {
 public:
  // The rows in epoch 0: computed where they can be, and otherwise by a dry run of the smallest
  // subtree that needs one. `estimate` lets a reader of many files sample them.
  Status GetDatasetSize(int64_t* size, bool estimate = false) const;

  // The same, but fails as kUnsupported where it would take a dry run.
  Status GetLength(int64_t* size) const;

  // The same, or -1 where that would read anything.
  Status GetKnownLength(int64_t* size) const;

  // Counts the rows of any node by reading them.
  static Status DryRun(const NodePtr& node, int64_t* size);

 private:
  Status Count(Effort effort, int64_t* size) const;
};

}  // namespace rowtree
