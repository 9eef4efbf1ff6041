#include "rowtree/compat/operators.h"

#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/reader_operation.h"
#include "rowtree/operators/alike_inputs.h"
#include "rowtree/operators/concat.h"

namespace rowtree {
namespace {

class ShuffledConcat : public ReaderOperation, public ForwardsColumns {
 public:
  explicit ShuffledConcat(Seed seed) : seed_(seed) {}

  std::string Identify() const override {
    return Cat("concat_shuffled(", seed_.stated ? Cat("seed=", seed_.value) : "", ")");
  }
  Traits traits() const override { return {.checkpoints = true}; }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    out->endless = std::ranges::any_of(inputs, &Properties::endless);
    RT_TRY(InferAlike(inputs, out));
    out->NoteShuffled(seed_);
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    return CountAllInputs(node, counting);
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    const auto order = [key = DeriveKey(node->Key(seed_), epoch_key),
                        size = std::ssize(node->inputs())](size_t i) {
      return Permute(key, size, static_cast<int64_t>(i));
    };
    return ReadInputsInOrder(node, context, epoch_key, first, order);
  }

 private:
  Seed seed_;
};

class DeclareSizeOperation : public ReaderOperation {
 public:
  explicit DeclareSizeOperation(NodePtr like) : like_(std::move(like)) {}

  std::string Identify() const override { return "declare_size()"; }
  Traits traits() const override { return {.checkpoints = true}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->by_epoch.count = like_->properties().by_epoch.count;
    out->endless = like_->properties().endless;
    return {};
  }

  Result<int64_t> Count(const NodePtr& /*node*/, const Counting& counting) const override {
    return CountRows(like_, counting);
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    return OpenReader(node->input(), context, epoch_key, first);
  }

 private:
  NodePtr like_;
};

}  // namespace

Result<NodePtr> ConcatShuffled(std::vector<NodePtr> inputs, Seed seed) {
  if (inputs.size() < 2) return Concat(std::move(inputs));
  return MakeNode<ShuffledConcat>(std::move(inputs), seed);
}

Result<NodePtr> DeclareSize(NodePtr input, NodePtr like) {
  return MakeNode<DeclareSizeOperation>({std::move(input)}, std::move(like));
}

}  // namespace rowtree
