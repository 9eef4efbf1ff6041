#include "rowtree/operators/mix.h"

#include <cmath>
#include <numeric>

#include "rowtree/core/gather.h"
#include "rowtree/core/interrupt.h"
#include "rowtree/engine/lookahead.h"
#include "rowtree/engine/lower.h"
#include "rowtree/operators/alike_inputs.h"
#include "rowtree/operators/list_text.h"

namespace rowtree {
namespace {

// Which input gives each row. Saved states depend on all of this.
class Turns {
 public:
  Turns(const std::vector<double>& weights, uint64_t key) : sums_(weights.size()), key_(key) {
    std::partial_sum(weights.begin(), weights.end(), sums_.begin());
    for (double& sum : sums_) sum /= sums_.back();
  }

  size_t At(int64_t position) const {
    const double draw = Fraction(Derive(key_, position));
    return std::ranges::upper_bound(sums_, draw) - sums_.begin();
  }

 private:
  std::vector<double> sums_;
  uint64_t key_;
};

class MixReader : public RowReader {
 public:
  MixReader(NodePtr node, Context context, uint64_t pass, Turns turns, int64_t first)
      : node_(std::move(node)),
        context_(std::move(context)),
        pass_(pass),
        turns_(std::move(turns)),
        inputs_(node_->inputs().size()),
        alike_(inputs_.size()),
        first_(first) {}

  // Stops at the first input that has no row at hand, so that no wait holds rows back.
  Status Next(int64_t max_rows, Rows* out) override {
    if (position_ < first_) RT_TRY(Seek());
    if (inputs_.empty()) return {};
    RT_TRY(Refill(turns_.At(position_), max_rows));
    Gatherer gatherer;
    int64_t count = 0;
    for (; count < max_rows; ++count, ++position_) {
      Input& input = inputs_[turns_.At(position_)];
      if (input.row == input.chunk.size()) break;
      gatherer.Add(input.chunk, input.row++);
    }
    out->Append(gatherer.Finish());
    if (count == 0) inputs_.clear();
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
    for (; position_ < first_; ++position_) {
      if (position_ % 65536 == 0) RT_TRY(CheckInterrupt());
      ++given[turns_.At(position_)];
    }
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (given[i] == 0) continue;
      RT_ASSIGN(ReaderPtr reader, OpenReader(node_->inputs()[i], context_, pass_, given[i] - 1));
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
      RT_ASSIGN(ReaderPtr reader, OpenReader(node_->inputs()[i], context_, pass_));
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
  uint64_t pass_;
  Turns turns_;
  std::vector<Input> inputs_;  // None once one has ended.
  AlikeInputs alike_;
  int64_t first_;
  int64_t position_ = 0;
};

class MixOperation : public Operation {
 public:
  MixOperation(std::vector<double> weights, Seed seed)
      : weights_(std::move(weights)), seed_(seed) {}

  std::string Describe() const override {
    return Cat("mix(", ListText(weights_), seed_.stated ? Cat(", seed=", seed_.value) : "", ")");
  }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    RT_TRY(InferAlike(inputs, out));
    out->access = Access::kStreamed;
    out->endless = true;
    for (size_t i = 0; i < inputs.size(); ++i)
      out->endless &= inputs[i].endless || weights_[i] == 0;
    for (const auto what : {&Variation::order, &Variation::values, &Variation::count}) {
      out->NoteRandom(what, seed_);
    }
    return {};
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    return Pruning{wanted.list()};
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context,
                         uint64_t pass) const override {
    return OpenAt(node, context, pass, 0);
  }

  Result<ReaderPtr> OpenAt(const NodePtr& node, const Context& context, uint64_t pass,
                           int64_t first) const override {
    return std::make_unique<MixReader>(node, context, pass,
                                       Turns(weights_, Derive(node->Key(seed_), pass)), first);
  }

 private:
  std::vector<double> weights_;
  Seed seed_;
};

}  // namespace

Result<NodePtr> Mix(std::vector<NodePtr> inputs, std::vector<double> weights, Seed seed) {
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
  return MakeNode<MixOperation>(std::move(inputs), std::move(weights), seed);
}

}  // namespace rowtree
