// The base of everything that pulls rows from a plan.
#pragma once

#include "rowtree/engine/tree_adapter.h"

namespace rowtree {

// Told how many more rows are done. A failure stops the job.
using Progress = std::function<Status(int64_t rows)>;

// For one thread at a time, unless a consumer says otherwise.
class TreeConsumer {
 public:
  virtual ~TreeConsumer() = default;

  // Call it once, first. It reads nothing.
  Status Init(NodePtr root);

  // Stops all threads and lets go of the plan. Every later call but this one fails.
  virtual Status Terminate();

 protected:
  Result<TreeAdapter*> adapter() const;
  Result<NodePtr> root() const;

  // Reads epoch 0 with `last_step` on top of the plan, so that its work is done in parallel, and
  // hands each chunk that it makes to `use`, in order.
  Status Drain(OperationPtr last_step, const std::function<Status(const Chunk&)>& use) const;
  // The same, on top of another plan.
  static Status Drain(const NodePtr& input, OperationPtr last_step,
                      const std::function<Status(const Chunk&)>& use);

 private:
  std::unique_ptr<TreeAdapter> adapter_;
  bool terminated_ = false;
};

}  // namespace rowtree
