#include "rowtree/engine/execution/skip_handling.h"

#include "rowtree/engine/execution/lookahead.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

// Drops holes. It reports a skipped row only once all rows before it are taken and more are asked
// for, so that the report does not depend on how the rows were cut into chunks.
class HoleDropper : public RowReader {
 public:
  using Listener = std::function<Status(const Chunk& chunk)>;

  HoleDropper(ReaderPtr input, Listener listener, Trail trail = {}, Checkpoint at = {.inputs = {0}})
      : input_(std::move(input)),
        listener_(std::move(listener)),
        trail_(std::move(trail)),
        at_(std::move(at)) {}

  Status Next(int64_t max_rows, Rows* out) override {
    trail_.Note(at_);
    for (Rows& rows = input_.rows();; rows.TakeFront(1), ++at_.inputs[0]) {
      RT_TRY(input_.Fill(max_rows));
      if (rows.empty()) return {};
      Chunk& front = rows.chunks()[0];
      if (front.skipped_rows) RT_TRY(listener_(front));
      if (!front.hole) {
        front.skipped_rows.reset();
        Rows good = TakeClean(&rows, max_rows);
        at_.row += good.size();
        at_.inputs[0] += good.size();
        out->Append(std::move(good));
        return {};
      }
      RT_TRY(CheckInterrupt());
    }
  }

 private:
  Lookahead input_;
  Listener listener_;
  Trail trail_;
  Checkpoint at_;
};

class Carrier : public RowReader {
 public:
  // `open` returns the wrapped reader, which must report skipped rows to the listener.
  explicit Carrier(const std::function<ReaderPtr(HoleDropper::Listener)>& open)
      : wrapped_(open([this](const Chunk& chunk) {
          last_ = chunk.ids[0];
          CollectSkipped(chunk, &carried_);
          return Status();
        })) {}

  Status Next(int64_t max_rows, Rows* out) override {
    Rows rows;
    Status status = wrapped_->Next(max_rows, &rows);
    if (!carried_.empty() && rows.empty() && status.ok()) rows.Append(MakeHole(last_, {}));
    if (!rows.empty()) AttachSkipped({std::exchange(carried_, {})}, &rows);
    out->Append(std::move(rows));
    return status;
  }

 private:
  std::vector<SkippedRow> carried_;
  RowId last_{};
  ReaderPtr wrapped_;
};

class LogOperation : public ReaderOperation, public ForwardsColumns {
 public:
  explicit LogOperation(std::shared_ptr<SkipLog> log) : log_(std::move(log)) {}

  std::string Identify() const override { return "drop_holes()"; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->NoteSelective();
    out->may_skip = false;
    return {};
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t /*first*/) const override {
    RT_ASSIGN(ReaderPtr input, OpenReader(node->input(), context, epoch_key));
    return std::make_unique<HoleDropper>(std::move(input), [log = log_](const Chunk& chunk) {
      return log->Add(chunk.skipped_rows->list);
    });
  }

 private:
  std::shared_ptr<SkipLog> log_;
};

}  // namespace

ReaderPtr CarrySkipped(ReaderPtr input, const std::function<ReaderPtr(ReaderPtr)>& wrap) {
  return std::make_unique<Carrier>([&](HoleDropper::Listener listener) {
    return wrap(std::make_unique<HoleDropper>(std::move(input), std::move(listener)));
  });
}

Result<ReaderPtr> CarrySkipped(const NodePtr& input, const Context& context, uint64_t epoch_key,
                               int64_t first, const std::function<ReaderPtr(ReaderPtr)>& wrap) {
  RT_ASSIGN(const Checkpoint from, context.trail.Start("good rows", first, {.inputs = {0}}));
  RT_ASSIGN(ReaderPtr all, OpenReader(input, context.ForInput(0), epoch_key, from.inputs[0]));
  return std::make_unique<Carrier>([&](HoleDropper::Listener listener) {
    auto good =
        std::make_unique<HoleDropper>(std::move(all), std::move(listener), context.trail, from);
    return wrap(Replay(std::move(good), first - from.row, context));
  });
}

Result<NodePtr> LogSkipped(const NodePtr& input, std::shared_ptr<SkipLog> log) {
  if (!input->properties().may_skip) return input;
  return input->Rewrite(std::make_shared<LogOperation>(std::move(log)), {input});
}

}  // namespace rowtree
