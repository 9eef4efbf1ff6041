#include "rowtree/distributed/slices.h"

#include "rowtree/engine/execution/block_readers.h"
#include "rowtree/engine/optimizer/passes.h"
#include "rowtree/engine/plan/blocks_by_file.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

constexpr size_t kMostSlices = 4096;  // Many small files are read faster together.

// Gives the rows of some blocks the ids that they have in the whole source.
class NumberedBlocks : public Blocks {
 public:
  NumberedBlocks(BlocksPtr blocks, int64_t first_id)
      : blocks_(std::move(blocks)), first_id_(first_id) {}

  Result<std::span<const Block>> List() const override { return blocks_->List(); }
  Result<BlockReaderPtr> Open(size_t block, RowId first, Purpose purpose) const override {
    return blocks_->Open(block, {first_id_ + first.row, first.epoch_key}, purpose);
  }

 private:
  BlocksPtr blocks_;
  int64_t first_id_;
};

// Stands for `model`, and reads only one slice of its blocks.
class SliceOperation : public ReaderOperation {
 public:
  SliceOperation(NodePtr model, BlocksPtr blocks)
      : model_(std::move(model)), blocks_(std::move(blocks)) {}

  std::string Identify() const override { return model_->operation().Describe(); }
  Traits traits() const override {
    return {.skips = model_->traits().skips, .seek = Traits::Seek::kCustom};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    *out = model_->properties();
    out->access = Access::kStreamed;
    return {};
  }

  Result<ReaderPtr> Open(const NodePtr& /*node*/, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    return ReadInOrder(blocks_, context, epoch_key, first);
  }

 private:
  NodePtr model_;
  BlocksPtr blocks_;
};

// The steps that a source runs as, from the top down.
struct SourceSteps {
  std::vector<NodePtr> steps;
  std::shared_ptr<const BlocksByFile> by_file = nullptr;  // The last step's blocks, if they are.

  size_t slices() const { return std::min(by_file->file_count(), kMostSlices); }

  Result<BlocksPtr> BlocksOf(size_t slice) const {
    const size_t files = by_file->file_count();
    return by_file->OfFiles(files * slice / slices(), files * (slice + 1) / slices());
  }
};

Result<SourceSteps> FindSourceSteps(NodePtr node) {
  SourceSteps found;
  for (;; node = node->input()) {
    if (const auto* expandable = node->As<Expandable>()) {
      RT_ASSIGN(node, expandable->Expand(node));
    }
    found.steps.push_back(node);
    if (node->inputs().empty()) break;
  }
  if (const auto* source = node->As<BlockSource>()) {
    found.by_file = std::dynamic_pointer_cast<const BlocksByFile>(source->blocks());
  }
  return found;
}

}  // namespace

Result<size_t> CountSlices(const NodePtr& source) {
  RT_ASSIGN(const SourceSteps found, FindSourceSteps(source));
  if (found.by_file) return found.slices();
  if (const auto* own = source->As<BlockSource>(); own != nullptr && own->blocks()) return 1;
  if (source->properties().access >= Access::kSlow) return 0;
  // A new node does not remember a count that was found by reading.
  RT_ASSIGN(const NodePtr fresh, source->Rewrite(nullptr, {}));
  const Status counted = CountRows(fresh, {Effort::kIndex}).status();
  if (counted.code() == Status::Code::kUnsupported) return 0;
  RT_TRY(counted);
  return 1;
}

Result<int64_t> CountRowsOfSlice(const NodePtr& source, size_t slice) {
  RT_ASSIGN(const NodePtr pruned, Optimize(source, Purpose::kCount));
  RT_ASSIGN(const SourceSteps found, FindSourceSteps(pruned));
  if (!found.by_file) return CountRows(source, {Effort::kExact});
  RT_ASSIGN(const BlocksPtr blocks, found.BlocksOf(slice));
  RT_ASSIGN(const std::span<const Block> list, blocks->List());
  int64_t total = 0;
  for (size_t block = 0; block < list.size(); ++block) {
    RT_TRY(CheckInterrupt());
    RT_ASSIGN(const int64_t rows, blocks->Count(block));
    total += rows;
  }
  return total;
}

Result<SourceSlice> SliceOf(const NodePtr& source, size_t slice, int64_t first_id) {
  RT_ASSIGN(const SourceSteps found, FindSourceSteps(source));
  if (!found.by_file && slice > 0) return Status::Misuse("the source has only one slice");
  if (!found.by_file) return SourceSlice{source};
  RT_ASSIGN(const BlocksPtr blocks, found.BlocksOf(slice));
  RT_ASSIGN(const std::span<const Block> list, blocks->List());
  const NodePtr& leaf = found.steps.back();
  const auto numbered = std::make_shared<NumberedBlocks>(blocks, first_id);
  RT_ASSIGN(NodePtr plan, leaf->Rewrite(std::make_shared<SliceOperation>(leaf, numbered), {}));
  for (auto step = found.steps.rbegin() + 1; step != found.steps.rend(); ++step) {
    RT_ASSIGN(plan, (*step)->WithInputs({plan}));
  }
  return SourceSlice{std::move(plan), FirstRows(list)};
}

}  // namespace rowtree
