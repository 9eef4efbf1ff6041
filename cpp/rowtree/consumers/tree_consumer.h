// The base of everything that pulls rows from a plan.
#pragma once

#include "rowtree/engine/tree_adapter.h"

namespace rowtree {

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

 private:
  std::unique_ptr<TreeAdapter> adapter_;
  bool terminated_ = false;
};

}  // namespace rowtree
