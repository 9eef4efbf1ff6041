// The IR: a plan is a graph of DatasetNodes.
#pragma once

#include <vector>

#include "rowtree/engine/plan/operation.h"
#include "rowtree/engine/plan/profile.h"
#include "rowtree/threads/fork.h"

namespace rowtree {

class Semaphore;

inline constexpr int kMaxPlanDepth = 1000;
inline constexpr int64_t kMaxPlanNodes = 100'000;  // A node counts once for each use.

// A node applies an operation to its inputs. It is immutable, so plans and threads can share it.
class DatasetNode : public std::enable_shared_from_this<DatasetNode> {
 public:
  // Adds a step to a plan as the user wrote it. It fails if the operation refuses the inputs.
  static Result<NodePtr> Make(OperationPtr operation, std::vector<NodePtr> inputs = {});

  // Returns a node to replace this one in an optimized plan. The new node keeps this one's depth,
  // and so makes the same random draws. A null `operation` keeps this node's operation.
  Result<NodePtr> Rewrite(OperationPtr operation, std::vector<NodePtr> inputs) const;
  Result<NodePtr> WithInputs(std::vector<NodePtr> inputs) const;
  // As WithInputs, but the new node and its rewrites make the random draws of this lane.
  Result<NodePtr> InLane(int64_t lane, std::vector<NodePtr> inputs) const;

  // Returns a copy whose kernel never runs on more threads at once than its `workers`, however many
  // readers are opened of it and of the copies that get other inputs.
  Result<NodePtr> WithSharedWorkers() const;
  const std::shared_ptr<Semaphore>& shared_workers() const { return shared_workers_; }

  const Operation& operation() const { return *operation_; }
  // Returns the operation as this interface, or null if it does not implement it.
  template <typename Interface>
  const Interface* As() const {
    return dynamic_cast<const Interface*>(operation_.get());
  }
  const Traits& traits() const { return traits_; }
  const Properties& properties() const { return properties_; }
  const std::vector<NodePtr>& inputs() const { return inputs_; }
  const NodePtr& input() const { return inputs_[0]; }
  // Returns the inputs, followed by the subplan if there is one.
  std::vector<NodePtr> children() const;

  // Returns the key of this step's random draws. Steps at different depths draw differently, even
  // from one seed. But an order that is fixed for good is the same anywhere, as a split is.
  uint64_t Key(const Seed& seed) const {
    const bool anywhere = seed.by_kind || seed.reshuffle == false;
    const uint64_t key =
        DeriveKey(seed.value, (uint64_t{seed.stream} << 32) + (anywhere ? 0 : depth_));
    return lane_ ? DeriveKey(~key, *lane_) : key;
  }
  int depth() const { return depth_; }
  std::optional<int64_t> lane() const { return lane_; }

  // Returns the properties that the node would have if its children had these.
  Result<Properties> Infer(std::span<const Properties> children) const;
  // These call the operation's optional interfaces. Without Source, the last finds nothing.
  Result<Fetcher> OpenFetcher() const;
  Result<Origin> origin() const;

  // Names the step in a profile. `threads` defaults to the node's workers, or else the pool's size.
  StepLabel Label(int threads = 0) const;

  // These cache the results of a dry run and of a probe of the first row.
  const Memo<int64_t>& counted() const { return counted_; }
  const Memo<std::optional<Schema>>& probed() const { return probed_; }

 private:
  DatasetNode(OperationPtr operation, std::vector<NodePtr> inputs);
  static Result<std::shared_ptr<DatasetNode>> Build(OperationPtr operation,
                                                    std::vector<NodePtr> inputs);

  OperationPtr operation_;
  std::vector<NodePtr> inputs_;
  Traits traits_;
  Properties properties_;
  int depth_ = 0;  // In the written plan, counted from the farthest source.
  int64_t nodes_ = 1;
  std::optional<int64_t> lane_;
  std::shared_ptr<Semaphore> shared_workers_;
  Memo<int64_t> counted_;
  Memo<std::optional<Schema>> probed_;
};

template <typename Op, typename... Args>
Result<NodePtr> MakeNode(std::vector<NodePtr> inputs, Args&&... args) {
  return DatasetNode::Make(std::make_shared<Op>(std::forward<Args>(args)...), std::move(inputs));
}

// Returns the epoch key that a shuffling step draws from. With reshuffle=False, it is always the
// first epoch's.
inline uint64_t EpochKeyToDraw(const Seed& seed, uint64_t epoch_key) {
  return seed.reshuffle.value_or(true) ? epoch_key : KeyOfEpoch(0);
}

// Returns the arguments that decide such a step's draws, for its identity: ", seed=7".
std::string SeedText(const Seed& seed);

// Fails with a message such as "batch: the size must be at least 1, not 0".
Status CheckAtLeast(std::string_view what, int64_t value, int64_t least);

}  // namespace rowtree
