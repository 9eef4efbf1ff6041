#include "rowtree/operators/lanes/lanes.h"

#include "rowtree/engine/execution/explain.h"
#include "rowtree/engine/optimizer/passes.h"
#include "rowtree/engine/optimizer/project.h"
#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/engine/plan/order_operation.h"
#include "rowtree/engine/plan/sinking.h"
#include "rowtree/engine/plan/stored_lengths.h"
#include "rowtree/operators/lanes/cut.h"
#include "rowtree/operators/lanes/lane_reader.h"

namespace rowtree {
namespace {

// Makes the rank's batches. It takes the place of `batch`. As written, its input is the plan with
// shares. Once that is pruned, it becomes a subplan, so that the other passes run lane by lane.
class LanesOperation : public ReaderOperation,
                       public Prunable,
                       public MustSink,
                       public DividesRows {
 public:
  LanesOperation(LaneLayout layout, OperationPtr batch)
      : layout_(std::move(layout)), batch_(std::move(batch)) {}

  std::string Identify() const override {
    return Cat(batch_->Identify(), " of ", layout_.lanes, " lanes");
  }
  NodePtr subplan() const override { return shown_; }
  Traits traits() const override { return {.checkpoints = true}; }

  std::vector<NodePtr> Repeated(const NodePtr& node) const override {
    std::vector<NodePtr> caches;
    FindCaches(node, &caches);
    return caches;
  }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    RT_TRY(batch_->Infer(inputs, out));
    out->by_epoch.count = false;
    return layout_.rank.InferPart(out);
  }

  Result<int64_t> Count(const NodePtr& /*node*/, const Counting& /*counting*/) const override {
    return layout_.steps;
  }

  Result<Pruning> Prune(const NodePtr& node, const Names& wanted) const override {
    if (shared_) return Pruning{};
    RT_ASSIGN(const Names needs, Names::Make(layout_.rank.ColumnsNeeded(*node, wanted)));
    RT_ASSIGN(Pruning pruning, dynamic_cast<const Prunable&>(*batch_).Prune(node, needs));
    pruning.replacement = std::make_shared<LanesOperation>(layout_, pruning.replacement);
    return pruning;
  }

  Result<NodePtr> Sink(const NodePtr& node) const override {
    if (shared_) return node;
    const auto sunk = std::make_shared<LanesOperation>(*this);
    sunk->shared_ = node->input();
    RT_ASSIGN(sunk->shown_, Optimize(node->input(), Purpose::kDeliver));
    return node->Rewrite(sunk, {});
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    const Batcher batcher = StackingOf(*batch_).value_or(Stacking()).batcher;
    return ReadLanes(shared_ ? shared_ : node->input(), layout_, batcher, context, epoch_key,
                     first);
  }

 private:
  LaneLayout layout_;
  OperationPtr batch_;
  NodePtr shared_;
  NodePtr shown_;  // What `explain` shows of a lane.
};

// The first lane has the most rows, and the last one the fewest.
Result<int64_t> CountSteps(const NodePtr& shared, const LaneLayout& layout, bool drop_remainder) {
  if (shared->properties().endless) return kEndless;
  const int64_t lane = drop_remainder ? layout.lanes - 1 : 0;
  LaneGroup alone{lane, lane + 1};
  RT_ASSIGN(const std::vector<NodePtr> plans, PlansOfLanes(shared, layout.lanes, &alone));
  RT_ASSIGN(const int64_t rows, CountRows(plans[0], {Effort::kIndex}));
  return drop_remainder ? rows / layout.rows_of_lane() : DivideUp(rows, layout.rows_of_lane());
}

// Fails at the lowest step whose rows can only be counted by running it.
Status CheckCounted(const NodePtr& node) {
  if (node->properties().endless) return {};
  Status counted = CountRows(node, {Effort::kIndex}).status();
  if (counted.code() != Status::Code::kUnsupported) return counted;
  for (const NodePtr& input : node->inputs()) RT_TRY(CheckCounted(input));
  return CannotCut(*node,
                   "its rows are not counted in advance, and no rank can see another's lane run "
                   "dry: call repeat() before batch, and any take only after batch. Or call "
                   "cache(path) before batch, which counts them");
}

Result<NodePtr> BatchInLanes(const NodePtr& batch, const Stacking& stacking, LaneLayout layout) {
  if (stacking.size % layout.lanes != 0) {
    return Status::Invalid("distribute: lanes=", layout.lanes, " must divide the global batch of ",
                           stacking.size, " rows: change either");
  }
  layout.rank.batch_size = stacking.size;
  RT_TRY(CheckCounted(batch->input()));
  RT_ASSIGN(NodePtr shared, AddShares(batch->input(), layout.lanes));
  RT_ASSIGN(layout.steps, CountSteps(shared, layout, stacking.drop_remainder));
  return MakeNode<LanesOperation>({std::move(shared)}, std::move(layout),
                                  OperationPtr(batch, &batch->operation()));
}

// Returns the batch below `node`, through steps with one input, or null.
NodePtr FindBatch(NodePtr node) {
  while (!StackingOf(node->operation())) {
    if (node->inputs().size() != 1) return nullptr;
    node = node->input();
  }
  return node;
}

// Puts the lanes in the place of the batch. A step after it stays there if it means the same for a
// rank's batches, and otherwise moves before the batch, or is refused.
Result<NodePtr> InLanes(const NodePtr& node, const LaneLayout& layout) {
  if (const std::optional<Stacking> stacking = StackingOf(node->operation())) {
    return BatchInLanes(node, *stacking, layout);
  }
  if (!FindBatch(node)) {
    return CannotCut(*node,
                     "it does not give batches of a fixed size: call batch or padded_batch "
                     "right before distribute");
  }
  const NodePtr& input = node->input();
  const auto* order = node->As<OrderOperation>();
  const bool moves_columns = node->traits().rowwise() && node->As<KeepsLengths>() != nullptr;
  const bool orders_steps =
      order != nullptr && node->traits().index != Traits::Index::kNeeded &&
      (input->properties().endless || (node->As<Lanewise>() != nullptr && !node->traits().buffers));
  if (moves_columns || orders_steps) {
    RT_ASSIGN(NodePtr part, InLanes(input, layout));
    if (!IsProjection(*node)) return node->WithInputs({std::move(part)});
    NameList columns = node->properties().schema.value_or(Schema()).names.list();
    columns.push_back(layout.rank.mask);
    return Project(std::move(part), std::move(columns));
  }
  if (order != nullptr && input->traits().role == Traits::Role::kMerge) {
    if (OperationPtr on_rows = order->BeforeMerging(input->traits().group)) {
      RT_ASSIGN(NodePtr rows, node->Rewrite(std::move(on_rows), input->inputs()));
      RT_ASSIGN(const NodePtr batches, input->WithInputs({std::move(rows)}));
      return InLanes(batches, layout);
    }
  }
  return CannotCut(*node,
                   "it needs whole batches, which no rank has: call it after distribute, "
                   "or before batch");
}

}  // namespace

Result<NodePtr> DistributeInLanes(const NodePtr& batches, int64_t world_size, int64_t rank,
                                  std::string mask, int64_t lanes) {
  RT_TRY(CheckRank(world_size, rank));
  if (lanes < 1 || lanes > kMaxLanes) {
    return Status::Invalid("distribute: lanes must be 1 to ", kMaxLanes, ", not ", lanes);
  }
  if (!batches->properties().filler_masks.empty()) {
    return Status::Invalid("distribute: the batches are one rank's already: give lanes to the ",
                           "first distribute");
  }
  const LaneLayout layout{{world_size, rank, std::move(mask), 0}, lanes, 0};
  RT_ASSIGN(NodePtr part, InLanes(batches, layout));
  return NumberSteps(std::move(part), world_size, rank);
}

}  // namespace rowtree
