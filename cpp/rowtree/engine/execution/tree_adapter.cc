#include "rowtree/engine/execution/tree_adapter.h"

#include "rowtree/data/buffer.h"
#include "rowtree/engine/execution/all_skipped.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/execution/stage.h"
#include "rowtree/engine/optimizer/passes.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {

Status TreeAdapter::Start(uint64_t epoch_key, int64_t first, Progress replayed, Trail trail) {
  Stop();
  RT_TRY(failure_);
  generation_ = ForkGeneration();
  Mapping::CatchFaults();
  const Status status = Guarded([&]() -> Status {
    Context context{purpose_, profile_, std::move(replayed)};
    context.trail = std::move(trail);
    // A count includes the holes, so it is right even if there is nothing else.
    RT_ASSIGN(NodePtr plan, purpose_ == Purpose::kCount ? root_ : RefuseAllSkipped(root_));
    RT_ASSIGN(plan, Optimize(plan, purpose_));
    RT_ASSIGN(tree_, OpenReader(plan, context, epoch_key, first));
    // A stage at the root keeps all work, and all blocking, off the consumer's thread.
    if (!plan->traits().kernel() || first > 0) tree_ = MakeStage(std::move(tree_), {}, context);
    return {};
  });
  if (!status.interrupted()) failure_ = status;
  return status;
}

Status TreeAdapter::Next(int64_t max_rows, Rows* out) {
  if (!running()) return failure_;
  const int64_t before = out->size();
  Status status = Guarded([&] { return Read(max_rows, out); });
  if (status.interrupted()) return status;
  failure_ = std::move(status);
  const bool empty = out->size() == before;
  if (empty || !failure_.ok()) Stop();
  return empty ? failure_ : Status();
}

Status TreeAdapter::Read(int64_t max_rows, Rows* out) {
  Rows rows;
  Status status = tree_->Next(max_rows, &rows);
  for (Chunk& chunk : rows.chunks()) {
    if (!names_ && !chunk.hole) names_ = chunk.names;
    if (names_) RT_TRY(AlignColumns(*names_, &chunk));
    out->Append(std::move(chunk));
  }
  return status;
}

Status TreeAdapter::Fail(Status failure) {
  Stop();
  return failure_ = std::move(failure);
}

void TreeAdapter::Stop() {
  // The tree's threads are not in this process, and may have left its locks held.
  if (forked()) std::ignore = tree_.release();
  if (tree_ == nullptr) return;
  tree_.reset();
  TrimHeap();
}

Status Drain(const NodePtr& input, OperationPtr last_step,
             const std::function<Status(const Chunk&)>& use) {
  RT_ASSIGN(NodePtr plan, input->Rewrite(std::move(last_step), {input}));
  TreeAdapter tree(std::move(plan));
  RT_TRY(tree.Start(KeyOfEpoch(0)));
  while (tree.running()) {
    RT_TRY(CheckInterrupt());
    Rows rows;
    RT_TRY(tree.Next(kEndless, &rows));
    for (const Chunk& chunk : rows.chunks()) RT_TRY(use(chunk));
  }
  return tree.failure();
}

}  // namespace rowtree
