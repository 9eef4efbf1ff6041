// A shuffle by blocks has to run at the source, wherever it is written. By these interfaces, the
// steps in between let it pass. A kernel that makes one row of each row needs none of them.
#pragma once

#include <functional>

#include "rowtree/engine/plan/count.h"

namespace rowtree {

// A step that can only run further down the plan. No pass that moves it can be switched off.
class MustSink {
 public:
  virtual ~MustSink() = default;

  // Returns the plan that runs in place of `node`.
  virtual Result<NodePtr> Sink(const NodePtr& node) const = 0;
};

// A step that keeps or drops each row whatever its position and neighbours, unless it takes groups.
class IgnoresOrder {
 public:
  virtual ~IgnoresOrder() = default;
};

// A step that keeps the rows at some positions, in their order.
class PicksPositions {
 public:
  virtual ~PicksPositions() = default;

  // Returns whether a position is kept. Any number of threads may call the result at once.
  virtual Result<std::function<bool(int64_t)>> Keeps(const NodePtr& node) const = 0;
};

}  // namespace rowtree
