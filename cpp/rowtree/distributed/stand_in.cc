#include "rowtree/distributed/stand_in.h"

#include "rowtree/engine/execution/lower.h"

namespace rowtree {
namespace {

class StandInOperation : public ReaderOperation {
 public:
  StandInOperation(NodePtr model, std::shared_ptr<const Supplier> supplier, bool reads)
      : model_(std::move(model)), supplier_(std::move(supplier)), reads_(reads) {}

  std::string Describe() const override {
    return Cat("workers, up to ", model_->operation().Describe());
  }

  std::string Identify() const override { return model_->operation().Identify(); }
  Traits traits() const override {
    return {.seek = reads_ && supplier_->seeks() ? Traits::Seek::kCustom : Traits::Seek::kNone,
            .checkpoints = reads_};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    *out = model_->properties();
    out->workers = 0;
    if (reads_) out->access = Access::kStreamed;
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    if (reads_ && (!supplier_->seeks() || counting.effort < Effort::kIndex)) {
      return DryRun(node, counting);
    }
    if (counting.effort < Effort::kIndex) return Status::Unsupported("it is not counted yet");
    return supplier_->Count(counting.epoch_key);
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    if (!reads_) return Status::Misuse(Describe(), " can only be counted");
    if (supplier_->seeks())
      return supplier_->Open(epoch_key, {.row = first, .state = {0, first}}, {});
    const std::string name = Cat(StepName(*node), " on workers, in ", supplier_->parts());
    RT_ASSIGN(const Checkpoint from, context.trail.Start(name, first, {.state = {0, 0}}));
    RT_ASSIGN(ReaderPtr reader, supplier_->Open(epoch_key, from, context.trail));
    return Replay(std::move(reader), first - from.row, context);
  }

 private:
  NodePtr model_;
  std::shared_ptr<const Supplier> supplier_;
  bool reads_;
};

}  // namespace

Result<NodePtr> StandIn(const NodePtr& model, std::shared_ptr<const Supplier> supplier) {
  return model->Rewrite(std::make_shared<StandInOperation>(model, std::move(supplier), true), {});
}

Result<NodePtr> CountingStandIn(const NodePtr& model, std::shared_ptr<const Supplier> supplier) {
  return model->Rewrite(std::make_shared<StandInOperation>(model, std::move(supplier), false), {});
}

}  // namespace rowtree
