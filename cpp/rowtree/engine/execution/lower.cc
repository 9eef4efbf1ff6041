#include "rowtree/engine/execution/lower.h"

#include "rowtree/engine/execution/skip_handling.h"
#include "rowtree/engine/execution/stage.h"
#include "rowtree/engine/optimizer/passes.h"
#include "rowtree/engine/optimizer/row_numbers.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

using Role = Traits::Role;

class Replayer : public RowReader {
 public:
  Replayer(ReaderPtr input, int64_t count, Progress progress)
      : input_(std::move(input)), left_(count), progress_(std::move(progress)) {}

  Status Next(int64_t max_rows, Rows* out) override {
    while (left_ > 0) {
      RT_TRY(CheckInterrupt());
      Rows dropped;
      RT_TRY(input_->Next(std::min(left_, kMostDropped), &dropped));
      left_ = dropped.empty() ? 0 : left_ - dropped.size();
      if (progress_) RT_TRY(progress_(dropped.size()));
    }
    return input_->Next(max_rows, out);
  }

 private:
  static constexpr int64_t kMostDropped = 256;  // Rows may be large.
  ReaderPtr input_;
  int64_t left_;
  Progress progress_;
};

// Whether each row that a kernel makes starts at a known row of its input.
bool KeepsPositions(const Traits& traits) {
  return traits.rowwise() || traits.role == Role::kMerge;
}

Result<ReaderPtr> OpenOwnReader(const NodePtr& node, const Context& context, uint64_t epoch_key,
                                int64_t first) {
  // The optimizer has usually done this, but a cache expands only once it is full.
  if (const auto* source = node->As<Expandable>()) {
    RT_ASSIGN(const NodePtr expanded, source->Expand(node));
    if (expanded != node) return OpenReader(expanded, context, epoch_key, first);
  }
  const Traits& traits = node->traits();
  const int64_t unsought = traits.seek == Traits::Seek::kNone && !traits.checkpoints ? first : 0;
  if (unsought > 0 && node->properties().access >= Access::kSlow) {
    return OpenByNumber(node, context, epoch_key, first);
  }
  const auto* operation = node->As<ReaderOperation>();
  if (operation == nullptr) return Status::Misuse(node->operation().Describe(), " has no reader");
  const bool keeps_positions = traits.seek == Traits::Seek::kDirect && node->inputs().size() == 1;
  const Context own = traits.checkpoints || keeps_positions ? context : context.With({});
  RT_ASSIGN(ReaderPtr reader, operation->Open(node, own, epoch_key, first - unsought));
  return TimeReader(Replay(std::move(reader), unsought, context), node->Label(/*threads=*/1),
                    context.profile);
}

// Returns the row of their input at which kernels that make no varying number of rows must start.
int64_t RowBelow(std::span<const Traits> kernels, int64_t row) {
  for (const Traits& kernel : kernels) {
    row = kernel.role == Role::kMerge ? MultiplyCounts(row, kernel.group)
                                      : row - (row % kernel.group);
  }
  return row;
}

}  // namespace

int CountFused(const NodePtr& node) {
  const int most = PassEnabled("fuse") ? kMaxPlanDepth : 1;
  KernelChain chain;
  int count = 0;
  for (NodePtr at = node; count < most && chain.Accepts(at->traits()); at = at->input(), ++count) {
    chain.Prepend(at->traits(), nullptr);
  }
  return count;
}

Result<ReaderPtr> OpenReader(const NodePtr& node, const Context& context, uint64_t epoch_key,
                             int64_t first) {
  const Traits& traits = node->traits();
  if (!traits.kernel()) return OpenOwnReader(node, context, epoch_key, first);
  if (const int64_t extra = traits.role == Role::kMap ? first % traits.group : 0; extra > 0) {
    RT_ASSIGN(ReaderPtr earlier, OpenReader(node, context, epoch_key, first - extra));
    return Replay(std::move(earlier), extra, context);
  }

  KernelChain chain;
  std::vector<Traits> kernels;
  // Checkpoints lead from the first kernel that varies down to the input. They are named by the
  // kernels that change positions on that way, since other passes would fuse other kernels.
  std::string name;
  NodePtr at = node;
  for (int left = CountFused(node); left > 0; --left, at = at->input()) {
    const Traits& own = at->traits();
    // The kernels above one that must pass over rows are spared those rows.
    if (first > 0 && at != node && name.empty() && !KeepsPositions(own)) break;
    if (own.role == Role::kVary || (!name.empty() && !own.rowwise())) name += StepName(*at);
    RT_ASSIGN(Kernel kernel, OpenKernel(at));
    chain.Prepend(own, std::move(kernel));
    kernels.push_back(own);
  }

  if (name.empty()) {
    const Trail below = context.trail.Through(std::bind_front(RowBelow, kernels));
    RT_ASSIGN(ReaderPtr input,
              OpenReader(at, context.With(below), epoch_key, RowBelow(kernels, first)));
    return MakeStage(std::move(input), std::move(chain), context);
  }
  RT_ASSIGN(const Checkpoint from, context.trail.Start(name, first, {.inputs = {0}}));
  RT_ASSIGN(ReaderPtr input, OpenReader(at, context.ForInput(0), epoch_key, from.inputs[0]));
  return Replay(MakeStage(std::move(input), std::move(chain), context, from), first - from.row,
                context);
}

Result<ReaderPtr> OpenByNumber(const NodePtr& node, const Context& context, uint64_t epoch_key,
                               int64_t first) {
  RT_ASSIGN(const NodePtr fetch, FetchAll(node));
  return OpenReader(fetch, context, epoch_key, first);
}

Effort EffortToSeek(const DatasetNode& node, const Checkpoint& from, int64_t first) {
  constexpr int64_t kMostBetweenCheckpoints = 1 << 18;
  if (!from.saved || first - from.row > kMostBetweenCheckpoints) return Effort::kIndex;
  return node.properties().access >= Access::kSlow ? Effort::kQuick : Effort::kFree;
}

ReaderPtr Replay(ReaderPtr input, int64_t count, const Context& context) {
  if (count == 0) return input;
  return std::make_unique<Replayer>(std::move(input), count, context.replayed);
}

}  // namespace rowtree
