#include "rowtree/operators/lanes/cut.h"

#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/engine/plan/sinking.h"
#include "rowtree/engine/plan/stored_lengths.h"
#include "rowtree/operators/shuffle/block_shuffle.h"

namespace rowtree {
namespace {

// Returns what a lane runs in the step's place, or null for the step itself.
Result<OperationPtr> StepInLanes(const NodePtr& node, int64_t lanes) {
  if (node->traits().rowwise()) return OperationPtr();
  if (const auto* step = node->As<Lanewise>()) return step->InLanes(node, lanes);
  return Status::Invalid("it needs the rows of all lanes, and these can only be read in order: ",
                         node->properties().endless ? "" : "call cache(path) before it. Or ",
                         "call split, skip and shard right after reading the files, and take after "
                         "repeat() and batch");
}

class ShareAdder {
 public:
  ShareAdder(int64_t lanes, bool exact) : lanes_(lanes), exact_(exact) {}

  Result<NodePtr> Add(const NodePtr& node) const {
    RT_ASSIGN(const bool in_blocks, IsInBlocks(node));
    if (in_blocks) return ShareBlocks(node, lanes_, exact_);

    const Access access = node->properties().access;
    const Status runs_in_lanes = StepInLanes(node, lanes_).status();
    bool by_rows =
        access >= Access::kSlow && (!runs_in_lanes.ok() || node->As<UsesLengths>() != nullptr);
    if (!by_rows && access == Access::kIndexed && !node->traits().rowwise()) {
      RT_ASSIGN(const bool has_blocks, LeadsToBlocks(node));
      by_rows = !has_blocks;
    }
    if (by_rows) {
      RT_TRY(CheckEveryLaneGetsRows(node));
      return ShareRows(node, lanes_);
    }
    if (node->children().empty()) return ShareBlocks(node, lanes_, exact_);
    if (!runs_in_lanes.ok()) return CannotCut(*node, runs_in_lanes.message());

    std::vector<NodePtr> inputs;
    for (const NodePtr& input : node->inputs()) {
      RT_ASSIGN(inputs.emplace_back(), Add(input));
    }
    return node->WithInputs(std::move(inputs));
  }

 private:
  static Result<bool> IsInBlocks(const NodePtr& node) {
    if (SeedOfBlockShuffle(node->operation())) return true;
    return HasBlocksToShare(node);
  }

  Result<bool> LeadsToBlocks(const NodePtr& node) const {
    if (node->As<UsesLengths>() != nullptr) return false;
    RT_ASSIGN(bool found, IsInBlocks(node));
    if (!StepInLanes(node, lanes_).ok()) return found;
    for (size_t i = 0; i < node->inputs().size() && !found; ++i) {
      RT_ASSIGN(found, LeadsToBlocks(node->inputs()[i]));
    }
    return found;
  }

  // A lane's count of indexed rows is the same in every pass, so one without any never gets one.
  Status CheckEveryLaneGetsRows(const NodePtr& node) const {
    if (exact_ || node->properties().endless) return {};
    RT_ASSIGN(const int64_t rows, CountRows(node, {Effort::kIndex, KeyOfEpoch(0), lanes_}));
    if (rows == 0 || rows == lanes_) return {};
    return CannotCut(*node, Cat("it has only ", rows, " rows for ", lanes_, " lanes: call repeat()",
                                " right after it, or use fewer lanes"));
  }

  int64_t lanes_;
  bool exact_;
};

// Makes all lanes together keep to each function's `workers`.
Result<NodePtr> LimitWorkers(const NodePtr& node) {
  std::vector<NodePtr> inputs;
  for (const NodePtr& input : node->inputs()) {
    RT_ASSIGN(inputs.emplace_back(), LimitWorkers(input));
  }
  RT_ASSIGN(const NodePtr limited, node->WithInputs(std::move(inputs)));
  return limited->WithSharedWorkers();
}

}  // namespace

Result<NodePtr> AddShares(const NodePtr& plan, int64_t lanes) {
  return ShareAdder(lanes, /*exact=*/!plan->properties().endless).Add(plan);
}

Result<std::vector<NodePtr>> PlansOfLanes(const NodePtr& shared, int64_t lanes, LaneGroup* group) {
  if (const auto* written = shared->As<MustSink>()) {
    RT_ASSIGN(const NodePtr sunk, written->Sink(shared));
    return PlansOfLanes(sunk, lanes, group);
  }
  if (const auto* share = shared->As<Share>()) {
    RT_ASSIGN(const NodePtr limited, LimitWorkers(shared));
    return share->ForLanes(limited, group);
  }
  std::vector<std::vector<NodePtr>> inputs(group->end - group->first);
  for (const NodePtr& input : shared->inputs()) {
    RT_ASSIGN(const std::vector<NodePtr> plans, PlansOfLanes(input, lanes, group));
    for (size_t i = 0; i < plans.size(); ++i) inputs[i].push_back(plans[i]);
  }
  RT_ASSIGN(OperationPtr operation, StepInLanes(shared, lanes));
  RT_ASSIGN(NodePtr step, shared->Rewrite(std::move(operation), shared->inputs()));
  RT_ASSIGN(step, step->WithSharedWorkers());

  // A kernel draws from its rows' ids, which differ already.
  std::vector<NodePtr> plans;
  for (int64_t lane = group->first; std::vector<NodePtr>& own : inputs) {
    RT_ASSIGN(plans.emplace_back(), step->traits().kernel() ? step->WithInputs(std::move(own))
                                                            : step->InLane(lane, std::move(own)));
    ++lane;
  }
  return plans;
}

Status CannotCut(const DatasetNode& step, std::string_view why) {
  return Status::Invalid("distribute: lanes cannot run ", step.operation().Describe(), ", since ",
                         why, ". Without lanes, it runs on every rank");
}

}  // namespace rowtree
