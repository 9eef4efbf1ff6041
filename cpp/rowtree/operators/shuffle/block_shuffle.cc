#include "rowtree/operators/shuffle/block_shuffle.h"

#include <ranges>

#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/sinking.h"
#include "rowtree/operators/shuffle/block_mixer.h"

namespace rowtree {
namespace {

Result<std::vector<BlockInput>> InputsToShuffle(const NodePtr& input) {
  RT_ASSIGN(const ShufflePoint point, FindShufflePoint(input));
  return FindBlockInputs(point.below);
}

Status NotInBlocks() {
  return Status::Invalid("shuffle: method='blocks' needs rows that come straight from files, ",
                         "through no steps but concat, filter, maps of single rows and one split, ",
                         "shard or skip: shuffle earlier, or leave the method out");
}

// What runs in the end. It reads the blocks of its subplan, and never that plan's own readers.
class MixBlocksOperation : public ReaderOperation {
 public:
  MixBlocksOperation(NodePtr source, Seed seed) : source_(std::move(source)), seed_(seed) {}

  std::string Identify() const override {
    return Cat("shuffle(method='blocks'", SeedText(seed_), ")");
  }
  NodePtr subplan() const override { return source_; }
  Traits traits() const override { return {.checkpoints = true}; }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    out->NoteShuffled(seed_);
    out->references = inputs[0].references;
    return {};
  }

  Result<int64_t> Count(const NodePtr& /*node*/, const Counting& counting) const override {
    return CountRows(source_, counting);
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    RT_ASSIGN(std::vector<BlockInput> inputs, FindBlockInputs(source_));
    if (inputs.empty()) return NotInBlocks();
    RT_ASSIGN(auto blocks, InputBlocks::List(inputs, /*picking=*/true));
    const uint64_t key = DeriveKey(node->Key(seed_), EpochKeyToDraw(seed_, epoch_key));
    RT_ASSIGN(const MixWindow window, DivideWindow(*blocks, /*lanes=*/1));
    return MixBlocks(std::move(blocks), window, key, context, epoch_key, first);
  }

 private:
  NodePtr source_;
  Seed seed_;
};

class BlockShuffleOperation : public ReaderOperation, public ForwardsColumns, public MustSink {
 public:
  explicit BlockShuffleOperation(Seed seed) : seed_(seed) {}

  const Seed& seed() const { return seed_; }

  // It is that of a full shuffle. A state records the method by itself, so that it can restore it.
  std::string Identify() const override {
    const std::string arguments = SeedText(seed_);
    return Cat("shuffle(", arguments.empty() ? "" : arguments.substr(2), ")");
  }
  std::string Describe() const override {
    return Cat("shuffle(method='blocks'", SeedText(seed_), ")");
  }
  Traits traits() const override { return {.role = Traits::Role::kOrder, .checkpoints = true}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->NoteShuffled(seed_);
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    return CountInput(node, counting);
  }

  Result<NodePtr> Sink(const NodePtr& node) const override {
    RT_ASSIGN(const ShufflePoint point, FindShufflePoint(node->input()));
    RT_ASSIGN(NodePtr plan,
              node->Rewrite(std::make_shared<MixBlocksOperation>(point.below, seed_), {}));
    return point.Above(std::move(plan));
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    RT_ASSIGN(const NodePtr plan, Sink(node));
    return OpenReader(plan, context, epoch_key, first);
  }

 private:
  Seed seed_;
};

}  // namespace

Result<ShufflePoint> FindShufflePoint(NodePtr node) {
  std::vector<NodePtr> above;
  NodePtr pick;  // It stays below the shuffle, so it too moves down, past steps that drop no rows.
  for (;; node = node->input()) {
    RT_ASSIGN(node, ExpandToBlocks(node));
    const bool ignores_order = node->As<IgnoresOrder>() != nullptr && node->traits().group == 1;
    const bool filters = ignores_order && node->traits().kernel();
    if (node->traits().rowwise() || (ignores_order && !(pick && filters))) {
      above.push_back(node);
    } else if (!pick && node->As<PicksPositions>() != nullptr) {
      pick = node;
    } else {
      break;
    }
  }
  if (pick) {
    RT_ASSIGN(node, pick->WithInputs({node}));
  }
  return ShufflePoint{std::move(node), std::move(above)};
}

Result<NodePtr> ShufflePoint::Above(NodePtr plan) const {
  for (const NodePtr& step : std::views::reverse(above)) {
    RT_ASSIGN(plan, step->WithInputs({plan}));
  }
  return plan;
}

std::optional<Seed> SeedOfBlockShuffle(const Operation& operation) {
  const auto* shuffle = dynamic_cast<const BlockShuffleOperation*>(&operation);
  return shuffle == nullptr ? std::nullopt : std::optional(shuffle->seed());
}

Result<bool> PrefersBlockShuffle(const NodePtr& input) {
  RT_ASSIGN(const std::vector<BlockInput> inputs, InputsToShuffle(input));
  const bool indexed = input->properties().access >= Access::kSlow;
  return std::ranges::any_of(
      inputs, [&](const BlockInput& one) { return !indexed || one.blocks->too_large_to_index(); });
}

Result<NodePtr> BlockShuffle(NodePtr input, Seed seed) {
  RT_ASSIGN(std::vector<BlockInput> inputs, InputsToShuffle(input));
  if (inputs.empty()) return NotInBlocks();
  RT_ASSIGN(const auto blocks, InputBlocks::List(inputs, /*picking=*/false));
  RT_TRY(CheckMixable(*blocks));
  return MakeNode<BlockShuffleOperation>({std::move(input)}, seed);
}

}  // namespace rowtree
