// With lanes, `distribute` runs the plan below it once for each lane, over that lane's share of
// every source (operators/lanes/cut.h). By this interface, a step says that it can run there.
//
// A kernel that makes one row of each row does not need it, and nor does a source. Any other step
// without it is refused, unless it is indexed: then its own rows are dealt to the lanes.
#pragma once

#include "rowtree/engine/plan/operation.h"

namespace rowtree {

// A step that still does its job if each lane runs it on a share of its inputs. In a lane, its
// inputs may be streamed although they were indexed, and DatasetNode::Key draws apart.
class Lanewise {
 public:
  virtual ~Lanewise() = default;

  // Returns what each of `lanes` runs in this step's place, or null for the step itself. A step
  // that holds many rows should divide them here. A failure says why not, and names the way out.
  virtual Result<OperationPtr> InLanes(const NodePtr& /*node*/, int64_t /*lanes*/) const {
    return OperationPtr();
  }
};

}  // namespace rowtree
