// A stand-in replaces part of a plan with rows that other processes make.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/engine/plan/trail.h"

namespace rowtree {

// A Supplier gets those rows from the other processes. Any of its methods may block.
class Supplier {
 public:
  virtual ~Supplier() = default;

  // Returns whether it can count its rows, and start at any of them, without making those before.
  virtual bool seeks() const = 0;
  virtual Result<int64_t> Count(uint64_t epoch_key) const = 0;
  // Says how it divides the work into parts, since checkpoints name a row of a part.
  virtual std::string parts() const = 0;
  // Returns a reader of rows with their ids and skipped rows. It starts with the row
  // `from.state[1]` of the part `from.state[0]`, and notes more such checkpoints. If it seeks, it
  // has one part.
  virtual Result<ReaderPtr> Open(uint64_t epoch_key, const Checkpoint& from, Trail trail) const = 0;
};

// Returns a source that later steps cannot tell from `model`, except that it is streamed.
Result<NodePtr> StandIn(const NodePtr& model, std::shared_ptr<const Supplier> supplier);

// As StandIn, but the result keeps the access of `model`, and can only be counted.
Result<NodePtr> CountingStandIn(const NodePtr& model, std::shared_ptr<const Supplier> supplier);

}  // namespace rowtree
