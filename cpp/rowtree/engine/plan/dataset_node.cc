#include "rowtree/engine/plan/dataset_node.h"

#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/engine/plan/stored_lengths.h"
#include "rowtree/threads/interrupt.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree {
namespace {

// Returns the columns of `out` that a step hands on unchanged from stored lengths.
NameList KeptLengths(const DatasetNode& node, std::span<const Properties> inputs,
                     const Properties& out) {
  const auto* keeps = node.As<KeepsLengths>();
  if (keeps == nullptr && node.traits().role != Traits::Role::kOrder) return {};
  if (!out.schema || inputs.empty() || inputs[0].stored_lengths.empty()) return {};
  NameList kept = out.schema->names.list();
  std::erase_if(kept, [&](const std::string& column) {
    const NameList name = {keeps == nullptr ? column : keeps->NameInInput(column)};
    return !std::ranges::all_of(inputs, [&](const auto& input) { return HasLengths(input, name); });
  });
  return kept;
}

}  // namespace

DatasetNode::DatasetNode(OperationPtr operation, std::vector<NodePtr> inputs)
    : operation_(std::move(operation)), inputs_(std::move(inputs)), traits_(operation_->traits()) {}

Result<std::shared_ptr<DatasetNode>> DatasetNode::Build(OperationPtr operation,
                                                        std::vector<NodePtr> inputs) {
  std::shared_ptr<DatasetNode> node(new DatasetNode(std::move(operation), std::move(inputs)));
  if (node->traits_.kernel() != (node->As<KernelOperation>() != nullptr)) {
    return Status::Misuse(node->operation_->Describe(),
                          ": the role in its traits does not match its base class");
  }
  std::vector<Properties> below;
  for (const NodePtr& child : node->children()) below.push_back(child->properties_);
  RT_ASSIGN(node->properties_, node->Infer(below));
  return node;
}

Result<NodePtr> DatasetNode::Make(OperationPtr operation, std::vector<NodePtr> inputs) {
  RT_ASSIGN(auto node, Build(std::move(operation), std::move(inputs)));
  for (const NodePtr& child : node->children()) {
    node->depth_ = std::max(node->depth_, child->depth_ + 1);
    node->nodes_ += child->nodes_;
  }
  if (node->depth_ > kMaxPlanDepth) {
    return Status::Invalid("the plan is deeper than the limit of ", kMaxPlanDepth,
                           " steps: merge its maps, or give concat all its parts in one list");
  }
  if (node->nodes_ > kMaxPlanNodes) {
    return Status::Invalid("the plan has more than the limit of ", kMaxPlanNodes,
                           " steps: give a reader all its files in one list, or use repeat");
  }
  return node;
}

Result<NodePtr> DatasetNode::Rewrite(OperationPtr operation, std::vector<NodePtr> inputs) const {
  if (!operation) operation = operation_;
  RT_ASSIGN(auto node, Build(std::move(operation), std::move(inputs)));
  node->depth_ = depth_;
  node->lane_ = lane_;
  if (node->operation_ == operation_) node->shared_workers_ = shared_workers_;
  return node;
}

Result<NodePtr> DatasetNode::WithSharedWorkers() const {
  if (!traits_.kernel() || traits_.workers == 0) return shared_from_this();
  RT_ASSIGN(auto node, Build(operation_, inputs_));
  node->depth_ = depth_;
  node->shared_workers_ = std::make_shared<Semaphore>(traits_.workers);
  return node;
}

Result<NodePtr> DatasetNode::InLane(int64_t lane, std::vector<NodePtr> inputs) const {
  RT_ASSIGN(auto node, Build(operation_, std::move(inputs)));
  node->depth_ = depth_;
  node->lane_ = lane;
  return node;
}

Result<NodePtr> DatasetNode::WithInputs(std::vector<NodePtr> inputs) const {
  if (inputs == inputs_) return shared_from_this();
  return Rewrite(operation_, std::move(inputs));
}

std::vector<NodePtr> DatasetNode::children() const {
  std::vector<NodePtr> children = inputs_;
  if (NodePtr subplan = operation_->subplan()) children.push_back(std::move(subplan));
  return children;
}

Result<Properties> DatasetNode::Infer(std::span<const Properties> children) const {
  Properties out = children.empty() ? Properties() : children[0];
  if (traits_.role != Traits::Role::kOrder) out.references = false;
  if (As<Fetchable>() == nullptr) out.access = Access::kStreamed;
  if (traits_.names_columns) out.schema.reset();
  out.stored_lengths.clear();
  out.may_skip |= traits_.skips;
  out.workers = std::max(out.workers, traits_.workers);
  if (const Status status = operation_->Infer(children, &out); !status.ok()) {
    return status.InStep(operation_->Describe());
  }
  for (Variation* variation : {&out.by_epoch, &out.by_process}) {
    variation->skipped |= traits_.skips && variation->values;
  }
  if (As<StoresLengths>() == nullptr) out.stored_lengths = KeptLengths(*this, children, out);
  if (out.access < Access::kSlow || out.may_skip) out.stored_lengths.clear();
  return out;
}

Result<Fetcher> DatasetNode::OpenFetcher() const {
  const auto* fetchable = As<Fetchable>();
  if (fetchable == nullptr)
    return Status::Misuse(operation_->Describe(), " cannot fetch rows by number");
  RT_ASSIGN(Fetcher fetch, fetchable->OpenFetcher(shared_from_this()));
  if (traits_.kernel()) return fetch;  // Kernels time themselves.
  return [fetch = std::move(fetch), label = Label()](std::span<const RowId> positions, Rows* out) {
    return Timer::Charge(label, out, [&](Rows* made) { return fetch(positions, made); });
  };
}

Result<Origin> DatasetNode::origin() const {
  const auto* source = As<Source>();
  return source == nullptr ? Origin() : source->origin();
}

StepLabel DatasetNode::Label(int threads) const {
  if (threads == 0) threads = traits_.workers > 0 ? traits_.workers : NumThreads();
  return {operation_->Describe(), depth_, threads};
}

std::string SeedText(const Seed& seed) {
  return Cat(seed.stated ? Cat(", seed=", seed.value) : "",
             seed.reshuffle == false ? ", reshuffle=False" : "");
}

Status CheckAtLeast(std::string_view what, int64_t value, int64_t least) {
  if (value >= least) return {};
  return Status::Invalid(what, " must be at least ", least, ", not ", value);
}

}  // namespace rowtree
