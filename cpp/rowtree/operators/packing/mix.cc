#include "rowtree/operators/packing/mix.h"

#include <cmath>
#include <numeric>

#include "rowtree/base/list_text.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/engine/plan/stored_lengths.h"
#include "rowtree/operators/alike_inputs.h"
#include "rowtree/operators/packing/mixing.h"

namespace rowtree {
namespace {

class MixOperation : public ReaderOperation,
                     public Fetchable,
                     public Prunable,
                     public KeepsLengths,
                     public UsesLengths,
                     public Lanewise {
 public:
  // If there is a `model`, the turns are those of that node.
  MixOperation(MixingPtr mixing, bool indexed, NodePtr model = nullptr)
      : mixing_(std::move(mixing)), indexed_(indexed), model_(std::move(model)) {}

  std::string Identify() const override {
    return Cat("mix(", ListText(mixing_->weights), SeedText(mixing_->seed),
               to_the_end() ? ", until='all'" : "", by() ? ", by=" + Quote(*by()) : "", ")");
  }

  Traits traits() const override { return {.seek = Traits::Seek::kCustom, .checkpoints = true}; }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    RT_TRY(InferAlike(inputs, out));
    if (!indexed_) out->access = Access::kStreamed;
    out->NoteShuffled(mixing_->seed);
    if (by() && !model_) RT_TRY(InferByLength(inputs, out));
    bool any_ends = false;
    bool any_endless = false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (mixing_->weights[i] > 0) (inputs[i].endless ? any_endless : any_ends) = true;
    }
    out->endless = to_the_end() ? any_endless : !any_ends;
    if (!to_the_end()) {  // The draws decide where it ends.
      const Access access = out->access;
      out->NotePositional();
      out->NoteSelective();
      out->access = access;
    }
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    if (indexed_) return kEndless;
    if (!to_the_end()) return DryRun(node, counting);
    RT_ASSIGN(const std::vector<int64_t> sizes, mixing_->SizesOfInputs(node, counting));
    return std::accumulate(sizes.begin(), sizes.end(), int64_t{0}, AddCounts);
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    NameList needs = wanted.list();
    if (by() && !wanted.contains(*by())) needs.push_back(*by());
    return Pruning{std::move(needs)};
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    return ReadMix(mixing_, node, context, epoch_key, first);
  }

  Result<Fetcher> OpenFetcher(const NodePtr& node) const override {
    return FetchMix(mixing_, model_ ? model_ : node, node->inputs());
  }

  std::optional<int64_t> copies() const override { return std::nullopt; }

  Result<NodePtr> OrderAlike(const NodePtr& node, std::vector<NodePtr> inputs) const override {
    return node->Rewrite(std::make_shared<MixOperation>(mixing_, true, node), std::move(inputs));
  }

 private:
  const std::optional<std::string>& by() const { return mixing_->options.by; }
  bool to_the_end() const { return mixing_->options.until == Until::kAll; }

  Status InferByLength(std::span<const Properties> inputs, Properties* out) const {
    const auto has_lengths = [&](const Properties& input) { return HasLengths(input, {*by()}); };
    if (!std::ranges::all_of(inputs, has_lengths)) out->access = Access::kStreamed;
    for (Variation* variation : {&out->by_epoch, &out->by_process}) {
      variation->order |= variation->values;
    }
    if (!out->schema) return {};
    RT_ASSIGN(const size_t index, out->schema->names.Find(*by()));
    const std::optional<ValueType>& type = out->schema->columns[index];
    return type && type->shape.empty() ? NoLengthToMixBy(*by()) : Status();
  }

  MixingPtr mixing_;
  bool indexed_;  // It is settled as the plan is written, since pruning may drop the lengths.
  NodePtr model_;
};

Status CheckWeights(const std::vector<double>& weights, size_t inputs) {
  if (weights.size() != inputs) {
    return Status::Invalid("mix: ", inputs, " datasets need as many weights, not ",
                           ListText(weights));
  }
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (std::isfinite(sum) && sum > 0 && std::ranges::min(weights) >= 0) return {};
  return Status::Invalid("mix: the weights must be finite, none negative and not all zero, not ",
                         ListText(weights));
}

}  // namespace

Turns Mixing::TurnsOf(const DatasetNode& node, uint64_t epoch_key, Turns::State state) const {
  const auto lane = static_cast<size_t>(node.lane().value_or(0));
  std::vector<Stretch> stretches;
  for (const auto& [former, until] : options.earlier) {
    if (until.epoch_key != epoch_key || lane >= until.rows.size()) continue;
    stretches.push_back({until.rows[lane], former});
  }
  stretches.push_back({kEndless, weights});
  return {std::move(stretches), DeriveKey(node.Key(seed), EpochKeyToDraw(seed, epoch_key)),
          options.by.has_value(), std::move(state)};
}

bool Mixing::Draws(size_t input) const {
  const auto drew = [&](const EarlierWeights& earlier) { return earlier.weights[input] > 0; };
  return weights[input] > 0 || std::ranges::any_of(options.earlier, drew);
}

Result<std::vector<int64_t>> Mixing::SizesOfInputs(const NodePtr& node,
                                                   const Counting& counting) const {
  std::vector<int64_t> sizes(weights.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (!Draws(i)) continue;
    RT_ASSIGN(sizes[i], CountRows(node->inputs()[i], counting));
  }
  return sizes;
}

Status NoLengthToMixBy(std::string_view column) {
  return Status::Invalid("column ", ColumnName{column}, " is a scalar, and has no ",
                         "length: tokenize before you mix, and name the column of ids in by=");
}

Result<NodePtr> Mix(std::vector<NodePtr> inputs, std::vector<double> weights, Seed seed,
                    MixOptions options) {
  if (inputs.empty()) return Status::Invalid("mix: give at least one dataset");
  RT_TRY(CheckWeights(weights, inputs.size()));
  for (const EarlierWeights& earlier : options.earlier) {
    RT_TRY(CheckWeights(earlier.weights, inputs.size()));
  }
  for (size_t i = 0; i < inputs.size() && !options.until; ++i) {
    if (weights[i] == 0 || inputs[i]->properties().endless) continue;
    return Status::Invalid("mix: dataset ", i, " can run out, so say what happens then: pass ",
                           "until='all' to go on with the others and use every row once, or ",
                           "until='first' to stop there. To keep the weights for ever, call ",
                           "repeat() on each dataset");
  }
  RT_TRY(CheckLabelsAgree(inputs).At("mix"));
  const bool indexed = std::ranges::all_of(inputs, [](const NodePtr& input) {
    return input->properties().endless && !input->properties().stored_lengths.empty();
  });
  auto mixing = std::make_shared<Mixing>(Mixing{std::move(weights), seed, std::move(options)});
  return MakeNode<MixOperation>(std::move(inputs), std::move(mixing), indexed);
}

}  // namespace rowtree
