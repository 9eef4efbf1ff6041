// Finding the stored row behind any position of a plan, and its length, without reading it.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/engine/plan/stored_lengths.h"

namespace rowtree {

// It runs a copy of the plan whose sources give references in place of rows. Any number of threads
// may use it at once.
class StoredRows {
 public:
  struct Reference {
    int64_t source;
    int64_t row;
    int64_t length;  // In the first column.
  };

  struct Source {
    std::vector<StoredColumnPtr> columns;
    Origins origins;
    std::optional<int64_t> copies;  // How often the plan gives each row, if that is one number.
  };

  // Some consecutive rows of the plan.
  struct Run {
    Array<RowId> ids;
    Array<Reference> references;
  };

  // The plan must have the stored lengths of all these columns.
  static Result<std::shared_ptr<const StoredRows>> Open(const NodePtr& plan, const Names& columns);

  const std::vector<Source>& sources() const { return sources_; }
  int64_t size() const { return size_; }

  // Returns `count` rows from the position `first`, or as many as there are.
  Result<Run> Find(RowId first, int64_t count) const;

  // Returns the sum of the lengths, unless only a look at every row could tell.
  std::optional<int64_t> TotalLength() const;

 private:
  Result<NodePtr> Refer(const NodePtr& node, NameList columns, std::optional<int64_t> copies);

  std::vector<Source> sources_;
  int64_t size_ = 0;
  NodePtr plan_;
  Fetcher fetch_;
};

}  // namespace rowtree
