#include "rowtree/operators/repeat.h"

#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/engine/plan/order_operation.h"
#include "rowtree/engine/plan/stored_lengths.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

class RepeatReader : public RowReader {
 public:
  RepeatReader(NodePtr input, Context context, uint64_t epoch_key, int64_t count)
      : input_(std::move(input)),
        context_(std::move(context)),
        epoch_key_(epoch_key),
        count_(count) {}

  // A checkpoint counts each repetition as an input.
  Status Seek(Checkpoint from) {
    at_ = std::move(from);
    return at_.first_input < count_ && at_.inputs[0] > 0 ? OpenInput() : Status();
  }

  Status Next(int64_t max_rows, Rows* out) override {
    const int64_t before = out->size();
    // A generator may have rows again after an empty repetition.
    const Properties& input = input_->properties();
    const bool counted = count_ < kEndless && input.access == Access::kStreamed && !input.endless;
    const int patience = counted ? kMostEmptyEpochs : input.EmptyEpochsToEnd();
    for (int empty = 0; empty < patience;) {
      if (!reader_) {
        if (at_.first_input >= count_) return {};
        RT_TRY(OpenInput());
        ++empty;
      }
      context_.trail.Note(at_);
      RT_TRY(reader_->Next(max_rows, out));
      at_.row = AddCounts(at_.row, out->size() - before);
      at_.inputs[0] = AddCounts(at_.inputs[0], out->size() - before);
      if (out->size() > before) return {};
      reader_.reset();
      at_.first_input = AddCounts(at_.first_input, 1);
      at_.inputs[0] = 0;
    }
    count_ = 0;
    return {};
  }

 private:
  Status OpenInput() {
    RT_TRY(CheckInterrupt());
    RT_ASSIGN(reader_, OpenReader(input_, context_.ForInput(at_.first_input),
                                  DeriveKey(epoch_key_, at_.first_input), at_.inputs[0]));
    return {};
  }

  NodePtr input_;
  Context context_;
  uint64_t epoch_key_;
  int64_t count_;
  Checkpoint at_;
  ReaderPtr reader_;
};

class RepeatOperation : public OrderOperation, public KeepsLengths, public Lanewise {
 public:
  explicit RepeatOperation(int64_t count) : count_(count) {}

  std::string Identify() const override {
    return Cat("repeat(", count_ == kEndless ? "" : ToText(count_), ")");
  }
  Traits traits() const override {
    return {.role = Traits::Role::kOrder, .seek = Traits::Seek::kDirect, .checkpoints = true};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->endless = count_ == kEndless || (out->endless && count_ > 0);
    out->duplicates |= count_ > 1;
    out->repeat_count = count_ == kEndless ? -1 : count_;
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    if (count_ == 0) return 0;
    const Properties& input = node->input()->properties();
    if (!input.by_epoch.count) {
      const int64_t cap = count_ == kEndless ? 1 : counting.cap;
      RT_ASSIGN(const int64_t rows, CountRows(node->input(), counting.UpTo(cap)));
      return MultiplyCounts(rows, count_);
    }
    if (count_ == kEndless && counting.cap == kEndless) return kEndless;
    int64_t total = 0;
    int empty = 0;
    for (int64_t i = 0; i < count_ && total < counting.cap && empty < input.EmptyEpochsToEnd();
         ++i) {
      const Counting one{counting.effort, DeriveKey(counting.epoch_key, i), counting.cap - total};
      RT_ASSIGN(const int64_t rows, CountRows(node->input(), one));
      total += rows;
      empty = rows == 0 ? empty + 1 : 0;
    }
    return total;
  }

  std::optional<int64_t> copies() const override { return count_; }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    RT_ASSIGN(Checkpoint from, context.trail.Start(*node, first, {.inputs = {0}}));
    if (first > 0 && count_ > 0) {
      const Result<int64_t> size = CountRows(node->input(), {EffortToSeek(*node, from, first)});
      if (size.status().code() != Status::Code::kUnsupported) RT_TRY(size.status());
      if (size.ok() && *size > 0) {
        from = {.row = first, .inputs = {first % *size}, .first_input = first / *size};
      }
    }
    auto reader = std::make_unique<RepeatReader>(node->input(), context, epoch_key, count_);
    RT_TRY(reader->Seek(from));
    return Replay(std::move(reader), first - from.row, context);
  }

 private:
  Result<RowMapping> MapRows(const NodePtr& /*node*/, int64_t size) const override {
    return
        [size](RowId id) { return RowId{id.row % size, DeriveKey(id.epoch_key, id.row / size)}; };
  }

  int64_t count_;
};

}  // namespace

Result<NodePtr> Repeat(NodePtr input, std::optional<int64_t> count) {
  RT_TRY(CheckAtLeast("repeat: the count", count.value_or(0), 0));
  return MakeNode<RepeatOperation>({std::move(input)}, count.value_or(kEndless));
}

}  // namespace rowtree
