// Reading epoch 0 as Arrow record batches.
#pragma once

#include "rowtree/consumers/tree_getters.h"
#include "rowtree/formats/arrow/export.h"

namespace rowtree {

// Where the plan does not fix a column's type, the first rows give it, and all its lengths may
// vary.
class ArrowConsumer : public TreeGetters {
 public:
  Result<arrow::Owned<arrow::CSchema>> GetSchema();

  // Returns the next record batch, or a released array at the end.
  Result<arrow::Owned<arrow::CArray>> GetNext();

 private:
  Status FindType();
  Status CheckFit(Chunk* chunk);

  std::optional<arrow::RowType> type_;
  Rows rows_;
  int64_t done_ = 0;
};

}  // namespace rowtree
