#include "rowtree/operators/flat_map.h"

#include "rowtree/engine/execution/lookahead.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/execution/skip_handling.h"
#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

// A reader and not a kernel, because one row may turn into more than memory holds.
class FlatMapReader : public RowReader {
 public:
  FlatMapReader(ReaderPtr input, std::shared_ptr<const FlatMapFunction> expander, std::string name,
                Trail trail, Checkpoint from)
      : input_(std::move(input)),
        expander_(std::move(expander)),
        name_(std::move(name)),
        trail_(std::move(trail)),
        at_(std::move(from)) {}

  Status Next(int64_t max_rows, Rows* out) override {
    for (const int64_t before = out->size();; expanded_.reset()) {
      if (!expanded_) {
        RT_TRY(CheckInterrupt());
        trail_.Note(at_);
        RT_TRY(input_.Fill(max_rows));
        Rows& rows = input_.rows();
        if (rows.empty()) return {};
        // It takes about as many as have made `max_rows` so far, so that checkpoints lie close.
        const int64_t wanted = DivideUp(max_rows, 1 + (at_.row / (at_.inputs[0] + 1)));
        const int64_t count = std::min(wanted, rows.chunks()[0].size());
        expanded_ = expander_->Open(rows.TakeFront(count).chunks()[0]);
        at_.inputs[0] += count;
      }
      RT_TRY(expanded_->Next(max_rows, out).At(name_));
      at_.row += out->size() - before;
      if (out->size() > before) return {};
    }
  }

 private:
  Lookahead input_;
  std::shared_ptr<const FlatMapFunction> expander_;
  std::string name_;
  Trail trail_;
  Checkpoint at_;  // It holds only between two calls of the function.
  ReaderPtr expanded_;
};

class FlatMapOperation : public ReaderOperation, public Lanewise {
 public:
  explicit FlatMapOperation(std::shared_ptr<const FlatMapFunction> expander)
      : expander_(std::move(expander)) {}

  std::string Identify() const override { return Cat("flat_map(", expander_->name(), ")"); }
  Traits traits() const override {
    return {.names_columns = true, .piecewise = true, .checkpoints = true};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->NoteSelective();
    out->numbers_recur = true;
    out->batch_depth = 0;  // The function decides what a row is.
    return {};
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    RT_ASSIGN(const Checkpoint from, context.trail.Start(*node, first, {.inputs = {0}}));
    const auto expand = [&](ReaderPtr whole) {
      return std::make_unique<FlatMapReader>(std::move(whole), expander_, Describe(), context.trail,
                                             from);
    };
    RT_ASSIGN(ReaderPtr reader,
              CarrySkipped(node->input(), context.ForInput(0), epoch_key, from.inputs[0], expand));
    return Replay(std::move(reader), first - from.row, context);
  }

 private:
  std::shared_ptr<const FlatMapFunction> expander_;
};

}  // namespace

Result<NodePtr> FlatMap(NodePtr input, std::shared_ptr<const FlatMapFunction> expander) {
  return MakeNode<FlatMapOperation>({std::move(input)}, std::move(expander));
}

}  // namespace rowtree
