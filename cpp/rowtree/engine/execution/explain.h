// Explain prints a plan.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

// Returns the plan as it is written and as it runs, one node a line, with each above its inputs.
Result<std::string> Explain(const NodePtr& root);

// A step at which each rank gets its own rows.
class DividesRows {
 public:
  virtual ~DividesRows() = default;

  // Returns the plans that every rank must run in full to get them.
  virtual std::vector<NodePtr> Repeated(const NodePtr& node) const = 0;
};

// Appends the steps of a plan that hold all their subplan's rows in memory.
void FindCaches(const NodePtr& node, std::vector<NodePtr>* caches);

// Returns the lines that name the steps which every rank runs on all the rows, or "" if there are
// none. Steps that only move the numbers of rows cost too little to be named.
Result<std::string> ExplainRepeatedSteps(const NodePtr& root);

}  // namespace rowtree
