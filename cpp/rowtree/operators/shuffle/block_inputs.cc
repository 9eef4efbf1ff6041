#include "rowtree/operators/shuffle/block_inputs.h"

#include <numeric>
#include <ranges>

#include "rowtree/data/gather.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/engine/plan/sinking.h"
#include "rowtree/operators/alike_inputs.h"
#include "rowtree/threads/interrupt.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree {
namespace {

using Keeps = std::function<bool(int64_t)>;

bool JoinsEndToEnd(const DatasetNode& node) {
  return node.traits().piecewise && node.traits().seek == Traits::Seek::kDirect;
}

bool DecodesReferences(const DatasetNode& node) {
  return node.traits().kernel() && node.input()->properties().references;
}

// Whether the step only chooses, renames or fills columns. Others could make rows so much larger
// than the files say that a shuffle would not stay within its memory.
bool KeepsColumnTypes(const DatasetNode& node) {
  if (!node.traits().rowwise() || node.traits().workers > 0) return false;
  const std::optional<Schema>& made = node.properties().schema;
  const std::optional<Schema>& given = node.input()->properties().schema;
  return made && given && std::ranges::all_of(made->columns, [&](const auto& type) {
           return type && std::ranges::count(given->columns, type) > 0;
         });
}

const BlockInput::Step* FindPick(const BlockInput& input) {
  const auto picks = [](const BlockInput::Step& step) {
    return step.node->As<PicksPositions>() != nullptr;
  };
  const auto found = std::ranges::find_if(input.steps, picks);
  return found == input.steps.end() ? nullptr : &*found;
}

Result<std::vector<int64_t>> CountEachBlock(const BlocksPtr& blocks, std::span<const Block> list) {
  const auto rows = std::make_shared<std::vector<int64_t>>(list.size());
  RT_TRY(ParallelFor(std::ssize(*rows), [blocks, rows](int64_t block) -> Status {
    RT_ASSIGN((*rows)[block], blocks->Count(block));
    return {};
  }));
  return *rows;
}

bool KeepsAny(const Keeps& keeps, int64_t first, int64_t count) {
  for (int64_t position = first; position < first + count; ++position) {
    if (keeps(position)) return true;
  }
  return false;
}

Rows KeptRows(const Rows& rows, const Keeps& keeps, int64_t shift) {
  Gatherer kept;
  for (const Chunk& chunk : rows.chunks()) {
    for (int64_t row = 0; row < chunk.size(); ++row) {
      if (keeps(chunk.ids[row].row + shift)) kept.Add(chunk, row);
    }
  }
  return kept.Finish();
}

}  // namespace

BlocksPtr OwnBlocks(const NodePtr& node) {
  const auto* source = node->As<BlockSource>();
  return source == nullptr ? nullptr : source->blocks();
}

Result<NodePtr> ExpandToBlocks(const NodePtr& node) {
  const auto* source = node->As<Expandable>();
  if (source == nullptr || !node->children().empty() || OwnBlocks(node)) return node;
  return source->Expand(node);
}

Result<std::vector<BlockInput>> FindBlockInputs(const NodePtr& written) {
  using Inputs = std::vector<BlockInput>;
  RT_ASSIGN(const NodePtr node, ExpandToBlocks(written));
  if (BlocksPtr blocks = OwnBlocks(node)) return Inputs{{std::move(blocks)}};
  if (node->As<IgnoresOrder>() != nullptr && !node->traits().kernel()) {
    return FindBlockInputs(node->input());
  }
  const bool picks = node->As<PicksPositions>() != nullptr;
  if (!picks && !JoinsEndToEnd(*node) && !DecodesReferences(*node) && !KeepsColumnTypes(*node)) {
    return Inputs();
  }
  Inputs all;
  for (size_t i = 0; i < node->inputs().size(); ++i) {
    RT_ASSIGN(Inputs some, FindBlockInputs(node->inputs()[i]));
    // After one pick, a row's position is no longer known from its block.
    if (some.empty() || (picks && std::ranges::any_of(some, FindPick))) return Inputs();
    for (BlockInput& input : some) all.emplace_back(std::move(input)).steps.push_back({node, i});
  }
  return all;
}

class InputBlocks::Reader : public BlockReader {
 public:
  Reader(BlockReaderPtr reader, const Input& input, const Entry& entry, int64_t first)
      : reader_(std::move(reader)), input_(input), entry_(entry), first_(first) {}

  Status Read(int64_t bytes, Piece* out) override {
    Status status = reader_->Read(DivideUp(bytes, input_.ratio), out);
    out->bytes *= input_.ratio;
    if (out->rows.empty()) return status;
    for (const Step& step : input_.steps) RT_TRY(step(entry_.position - first_, &out->rows));
    return status;
  }

  Result<int64_t> Skip(int64_t bytes) override {
    RT_ASSIGN(const int64_t skipped, reader_->Skip(bytes / input_.ratio));
    return skipped * input_.ratio;
  }

 private:
  BlockReaderPtr reader_;
  const Input& input_;
  const Entry& entry_;
  int64_t first_;
};

Result<std::shared_ptr<const InputBlocks>> InputBlocks::List(const std::vector<BlockInput>& inputs,
                                                             bool picking) {
  constexpr int64_t kUsualRatio = 4;
  auto all = std::make_shared<InputBlocks>();
  int64_t position = 0;
  for (const BlockInput& listed : inputs) {
    RT_ASSIGN(const BlocksPtr coarser, listed.blocks->Coarser());
    const BlockInput found{coarser ? coarser : listed.blocks, listed.steps};
    RT_ASSIGN(const std::span<const Block> list, found.blocks->List());
    Input& input = all->inputs_.emplace_back(Input{found.blocks, list, FirstRows(list)});
    all->held_whole_ |= found.blocks->held_whole();

    Keeps& keeps = input.keeps;
    for (const auto& [node, index] : found.steps) {
      if (node->traits().role == Traits::Role::kVary) input.ratio = kUsualRatio;
      if (!picking) continue;
      if (const auto* pick = node->As<PicksPositions>()) {
        RT_ASSIGN(keeps, pick->Keeps(node));
        input.steps.emplace_back([keeps](int64_t shift, Rows* rows) {
          *rows = KeptRows(*rows, keeps, shift);
          return Status();
        });
      } else if (node->traits().kernel()) {
        RT_ASSIGN(Kernel kernel, OpenKernel(node));
        input.steps.emplace_back([kernel = std::move(kernel)](int64_t /*shift*/, Rows* rows) {
          return rows->empty() ? Status() : kernel(std::exchange(*rows, {}), rows);
        });
      } else {
        input.steps.emplace_back([index = index](int64_t /*shift*/, Rows* rows) {
          MarkInput(index, rows);
          return Status();
        });
      }
    }

    std::vector<int64_t> counts;
    if (keeps) {
      RT_ASSIGN(counts, CountEachBlock(found.blocks, list));
      // Positions run on through the inputs of a concat below the step that picks.
      const auto is_later_input = [](const BlockInput::Step& step) { return step.input > 0; };
      if (std::none_of(found.steps.data(), FindPick(found), is_later_input)) position = 0;
    }
    for (size_t block = 0; block < list.size(); ++block) {
      RT_TRY(CheckInterrupt());
      const int64_t first = keeps ? std::exchange(position, position + counts[block]) : 0;
      if (keeps && !KeepsAny(keeps, first, counts[block])) continue;
      all->entries_.push_back({all->inputs_.size() - 1, block, first});
      all->sizes_.push_back(std::max<int64_t>(list[block].decoded_size * input.ratio, 1));
      all->remote_ |= list[block].file && list[block].file->remote();
    }
  }
  return all;
}

const Block& InputBlocks::block(size_t i) const {
  return inputs_[entries_[i].input].list[entries_[i].block];
}

Result<std::vector<int64_t>> InputBlocks::CountRows(bool must) const {
  constexpr int64_t kMostRowsAsked = 1 << 24;
  std::vector<std::vector<int64_t>> counts;
  for (const Input& input : inputs_) {
    if (!must && !input.keeps && input.firsts.empty()) return std::vector<int64_t>();
    RT_ASSIGN(counts.emplace_back(), CountEachBlock(input.blocks, input.list));
    const int64_t total = std::reduce(counts.back().begin(), counts.back().end());
    if (!must && input.keeps && total > kMostRowsAsked) return std::vector<int64_t>();
  }
  std::vector<int64_t> rows;
  for (const Entry& entry : entries_) {
    RT_TRY(CheckInterrupt());
    const Keeps& keeps = inputs_[entry.input].keeps;
    const int64_t count = counts[entry.input][entry.block];
    const auto positions = std::views::iota(entry.position, entry.position + count);
    rows.push_back(keeps ? std::ranges::count_if(positions, std::cref(keeps)) : count);
  }
  return rows;
}

Result<BlockReaderPtr> InputBlocks::Open(size_t i, uint64_t epoch_key, Purpose purpose) const {
  const Entry& entry = entries_[i];
  const Input& input = inputs_[entry.input];
  const int64_t first =
      input.firsts.empty() ? BlockRow{entry.block, 0}.Pack() : input.firsts[entry.block];
  RT_ASSIGN(BlockReaderPtr reader, input.blocks->Open(entry.block, {first, epoch_key}, purpose));
  return std::make_unique<Reader>(std::move(reader), input, entry, first);
}

}  // namespace rowtree
