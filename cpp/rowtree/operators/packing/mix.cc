#include "rowtree/operators/packing/mix.h"

#include <cmath>
#include <numeric>

#include "rowtree/base/list_text.h"
#include "rowtree/data/gather.h"
#include "rowtree/engine/execution/lookahead.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/operators/alike_inputs.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

// Which input gives each row. Saved states depend on all of this.
class Turns {
 public:
  Turns(std::vector<double> weights, uint64_t key) : weights_(std::move(weights)), key_(key) {
    Sum();
  }

  // Gives an input no more turns. Returns whether any other is left.
  bool Drop(size_t input) {
    weights_[input] = 0;
    if (std::ranges::max(weights_) == 0) return false;
    Sum();
    return true;
  }

  size_t At(int64_t position) const {
    const double draw = UniformReal(DeriveKey(key_, position));
    return std::ranges::upper_bound(sums_, draw) - sums_.begin();
  }

 private:
  void Sum() {
    sums_.resize(weights_.size());
    std::partial_sum(weights_.begin(), weights_.end(), sums_.begin());
    for (double& sum : sums_) sum /= sums_.back();
  }

  std::vector<double> weights_;
  std::vector<double> sums_;
  uint64_t key_;
};

class MixReader : public RowReader {
 public:
  MixReader(NodePtr node, Context context, uint64_t epoch_key, Turns turns, Until until)
      : node_(std::move(node)),
        context_(std::move(context)),
        epoch_key_(epoch_key),
        turns_(std::move(turns)),
        inputs_(node_->inputs().size()),
        alike_(inputs_.size()),
        until_(until) {}

  // Starts at row `first`. An input is dropped when it has given as many rows as `sizes` says.
  void StartAt(int64_t first, std::vector<int64_t> sizes) {
    first_ = first;
    sizes_ = std::move(sizes);
  }

  // Stops at the first input that has no row at hand, so that no wait holds rows back.
  Status Next(int64_t max_rows, Rows* out) override {
    if (position_ < first_) RT_TRY(Seek());
    while (!inputs_.empty()) {
      const size_t turn = turns_.At(position_);
      RT_TRY(Refill(turn, max_rows));
      if (inputs_[turn].row < inputs_[turn].chunk.size()) break;
      if (until_ == Until::kFirst || !turns_.Drop(turn)) inputs_.clear();
    }
    if (inputs_.empty()) return {};
    Gatherer gatherer;
    for (int64_t count = 0; count < max_rows; ++count, ++position_) {
      Input& input = inputs_[turns_.At(position_)];
      if (input.row == input.chunk.size()) break;
      gatherer.Add(input.chunk, input.row++);
    }
    out->Append(gatherer.Finish());
    return {};
  }

 private:
  struct Input {
    std::optional<Lookahead> reader;  // Opened at its first turn, which may never come.
    Chunk chunk;
    int64_t row = 0;
  };

  // Opens each input at the last row that it gave: if that is not there, the mix had ended.
  Status Seek() {
    std::vector<int64_t> given(inputs_.size());
    while (position_ < first_ && !inputs_.empty()) {
      if (position_ % 65536 == 0) RT_TRY(CheckInterrupt());
      if (const size_t turn = turns_.At(position_); given[turn] < sizes_[turn]) {
        ++given[turn];
        ++position_;
      } else if (!turns_.Drop(turn)) {
        inputs_.clear();
      }
    }
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (given[i] == 0) continue;
      RT_ASSIGN(ReaderPtr reader,
                OpenReader(node_->inputs()[i], context_, epoch_key_, given[i] - 1));
      Lookahead& input = inputs_[i].reader.emplace(std::move(reader));
      RT_TRY(input.Fill(1));
      if (input.rows().TakeFront(1).empty()) inputs_.clear();
    }
    return {};
  }

  Status Refill(size_t i, int64_t max_rows) {
    Input& input = inputs_[i];
    if (input.row < input.chunk.size()) return {};
    if (!input.reader) {
      RT_ASSIGN(ReaderPtr reader, OpenReader(node_->inputs()[i], context_, epoch_key_));
      input.reader.emplace(std::move(reader));
    }
    RT_TRY(input.reader->Fill(max_rows));
    Rows& rows = input.reader->rows();
    if (rows.empty()) return {};
    Rows front = rows.TakeFront(rows.chunks()[0].size());
    RT_TRY(alike_.Admit(i, &front).At("mix: dataset ", i));
    input.chunk = std::move(front.chunks()[0]);
    input.row = 0;
    return {};
  }

  NodePtr node_;
  Context context_;
  uint64_t epoch_key_;
  Turns turns_;
  std::vector<Input> inputs_;  // None once the mix has ended.
  AlikeInputs alike_;
  Until until_;
  int64_t first_ = 0;
  std::vector<int64_t> sizes_;
  int64_t position_ = 0;
};

class MixOperation : public ReaderOperation, public ForwardsColumns, public Lanewise {
 public:
  MixOperation(std::vector<double> weights, Seed seed, Until until)
      : weights_(std::move(weights)), seed_(seed), until_(until) {}

  std::string Identify() const override {
    return Cat("mix(", ListText(weights_), SeedText(seed_),
               until_ == Until::kAll ? ", until='all')" : ")");
  }

  Traits traits() const override { return {.seek = Traits::Seek::kCustom}; }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    RT_TRY(InferAlike(inputs, out));
    out->NoteShuffled(seed_);
    bool any_ends = false;
    bool any_endless = false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (weights_[i] > 0) (inputs[i].endless ? any_endless : any_ends) = true;
    }
    out->endless = until_ == Until::kAll ? any_endless : !any_ends;
    if (until_ == Until::kFirst) {  // The draws decide where it ends.
      out->NotePositional();
      out->NoteSelective();
    }
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    if (until_ == Until::kFirst) return DryRun(node, counting);
    RT_ASSIGN(const std::vector<int64_t> sizes, SizesOfInputs(node, counting));
    return std::accumulate(sizes.begin(), sizes.end(), int64_t{0}, AddCounts);
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    const Turns turns(weights_, DeriveKey(node->Key(seed_), EpochKeyToDraw(seed_, epoch_key)));
    auto reader = std::make_unique<MixReader>(node, context, epoch_key, turns, until_);
    // The turns before `first` depend on where the inputs ran out, if the mix goes on after that.
    Result<std::vector<int64_t>> sizes = std::vector(weights_.size(), kEndless);
    if (until_ == Until::kAll && first > 0)
      sizes = SizesOfInputs(node, {Effort::kIndex, epoch_key});
    if (sizes.status().code() == Status::Code::kUnsupported) {
      return Replay(std::move(reader), first, context);
    }
    RT_TRY(sizes.status());
    reader->StartAt(first, std::move(*sizes));
    return reader;
  }

 private:
  // An input that is never drawn counts as empty.
  Result<std::vector<int64_t>> SizesOfInputs(const NodePtr& node, const Counting& counting) const {
    std::vector<int64_t> sizes(weights_.size());
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (weights_[i] == 0) continue;
      RT_ASSIGN(sizes[i], CountRows(node->inputs()[i], counting));
    }
    return sizes;
  }

  std::vector<double> weights_;
  Seed seed_;
  Until until_;
};

}  // namespace

Result<NodePtr> Mix(std::vector<NodePtr> inputs, std::vector<double> weights, Seed seed,
                    std::optional<Until> until) {
  if (inputs.empty()) return Status::Invalid("mix: give at least one dataset");
  if (weights.size() != inputs.size()) {
    return Status::Invalid("mix: ", inputs.size(), " datasets need as many weights, not ",
                           ListText(weights));
  }
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!std::isfinite(sum) || sum <= 0 || std::ranges::min(weights) < 0) {
    return Status::Invalid("mix: the weights must be finite, none negative and not all zero, not ",
                           ListText(weights));
  }
  for (size_t i = 0; i < inputs.size() && !until; ++i) {
    if (weights[i] == 0 || inputs[i]->properties().endless) continue;
    return Status::Invalid("mix: dataset ", i, " can run out, so say what happens then: pass ",
                           "until='all' to go on with the others and use every row once, or ",
                           "until='first' to stop there. To keep the weights for ever, call ",
                           "repeat() on each dataset");
  }
  RT_TRY(CheckLabelsAgree(inputs).At("mix"));
  return MakeNode<MixOperation>(std::move(inputs), std::move(weights), seed,
                                until.value_or(Until::kFirst));
}

}  // namespace rowtree
