#include "rowtree/operators/split.h"

#include <cmath>
#include <numeric>

#include "rowtree/base/list_text.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/plan/order_operation.h"
#include "rowtree/engine/plan/sinking.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

using Counts = std::vector<int64_t>;
using Fractions = std::vector<double>;

std::string SizesText(const SplitSizes& sizes) {
  return std::visit([](const auto& list) { return ListText(list); }, sizes);
}

Status CheckSizes(const SplitSizes& sizes) {
  const auto usable = [](const auto& list) {
    return !list.empty() && std::ranges::all_of(list, [](auto size) { return size >= 0; });
  };
  const auto* fractions = std::get_if<Fractions>(&sizes);
  if (std::visit(usable, sizes) &&
      (!fractions || std::abs(std::reduce(fractions->begin(), fractions->end()) - 1) < 1e-6)) {
    return {};
  }
  return Status::Invalid("split: the sizes must be counts, or fractions that sum to 1, not ",
                         SizesText(sizes));
}

Result<Counts> CountsOf(const SplitSizes& sizes, int64_t total) {
  if (const auto* counts = std::get_if<Counts>(&sizes)) {
    if (std::accumulate(counts->begin(), counts->end(), int64_t{0}, AddCounts) == total)
      return *counts;
    return Status::Invalid("split: the sizes ", SizesText(sizes), " do not sum to the input's ",
                           total, " rows: correct them, or give fractions");
  }
  Counts counts;
  for (const double fraction : std::get<Fractions>(sizes)) {
    counts.push_back(std::llrint(fraction * static_cast<double>(total)));
  }
  // The first parts absorb what rounding left over.
  int64_t spare = total - std::reduce(counts.begin(), counts.end());
  for (int64_t& count : counts) {
    const int64_t absorbed = std::max(spare, -count);
    count += absorbed;
    spare -= absorbed;
  }
  return counts;
}

// What the parts of one split share. The input is counted once, so that they always agree.
class Division {
 public:
  Division(SplitSizes sizes, std::optional<Seed> seed) : sizes_(std::move(sizes)), seed_(seed) {}

  const std::optional<Seed>& seed() const { return seed_; }
  std::string Text() const {
    return Cat("split(", SizesText(sizes_), seed_ ? Cat(", seed=", seed_->value) : "", ")");
  }

  // Where each part starts, and then the input's size.
  Result<const Counts*> Bounds(const NodePtr& input, Effort effort) const {
    if (const Counts* known = bounds_.Get()) return known;
    RT_ASSIGN(const int64_t total,
              CountRows(input, {effort == Effort::kEstimate ? Effort::kExact : effort}));
    RT_ASSIGN(const Counts counts, CountsOf(sizes_, total));
    Counts bounds(counts.size() + 1);
    std::partial_sum(counts.begin(), counts.end(), bounds.begin() + 1);
    return bounds_.Set(std::move(bounds));
  }

 private:
  SplitSizes sizes_;
  std::optional<Seed> seed_;
  Memo<Counts> bounds_;
};

class Part : public OrderOperation, public PicksPositions {
 public:
  Part(std::shared_ptr<const Division> division, size_t part)
      : division_(std::move(division)), part_(part) {}

  std::string Identify() const override { return Cat(division_->Text(), "[", part_, "]"); }
  Traits traits() const override {
    return {.role = Traits::Role::kOrder, .index = Traits::Index::kHelps, .checkpoints = true};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    if (out->endless) return Status::Invalid("the input is endless: split before repeat");
    if (out->by_epoch.order) {
      return Status::Invalid("the input's order changes by epoch, so the parts would overlap: ",
                             "split first, then shuffle");
    }
    out->NotePositional();
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    RT_ASSIGN(const Members members, MembersOf(node, counting.effort));
    return members.end - members.first;
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    RT_ASSIGN(const Checkpoint from, context.trail.Start(*node, first, {.inputs = {0}}));
    // Counting the input has built its index, if it can have one.
    if (first > 0 && node->properties().access >= Access::kSlow) {
      return OpenByNumber(node, context.With({}), epoch_key, first);
    }
    RT_ASSIGN(const Members members, MembersOf(node, Effort::kExact));
    RT_ASSIGN(ReaderPtr input,
              OpenReader(node->input(), context.ForInput(0), epoch_key, from.inputs[0]));
    const int64_t left = std::max<int64_t>(members.end - members.first - from.row, 0);
    return Replay(KeepFirst(KeepPositions(std::move(input), members, context.trail, from), left),
                  first - from.row, context);
  }

  Result<std::function<bool(int64_t)>> Keeps(const NodePtr& node) const override {
    RT_ASSIGN(const Members members, MembersOf(node, Effort::kExact));
    return members;
  }

 private:
  // The rows whose rank, in a random order or their own, is from `first` up to `end`.
  struct Members {
    int64_t first;
    int64_t end;
    int64_t total;
    std::optional<uint64_t> key;

    bool operator()(int64_t row) const {
      const int64_t rank = key && row < total ? Permute(*key, total, row) : row;
      return rank >= first && rank < end;
    }
  };

  Result<Members> MembersOf(const NodePtr& node, Effort effort) const {
    RT_ASSIGN(const Counts* bounds, division_->Bounds(node->input(), effort));
    Members members{(*bounds)[part_], (*bounds)[part_ + 1], bounds->back(), {}};
    // Not the node's key: a split of the same rows must agree with this one, wherever it stands.
    if (division_->seed()) members.key = DeriveKey(division_->seed()->value, -1);
    return members;
  }

  Result<RowMapping> MapRows(const NodePtr& node, int64_t size) const override {
    RT_ASSIGN(const Members members, MembersOf(node, Effort::kIndex));
    if (size != members.total) {
      return Status::Invalid(Describe(), ": the input had ", members.total, " rows and has ", size,
                             ": split it again");
    }
    if (!members.key)
      return [members](RowId id) { return RowId{members.first + id.row, id.epoch_key}; };
    if (rows_.Get() == nullptr) {
      const Array<int64_t> rows(members.end - members.first);
      for (int64_t row = 0, found = 0; found < rows.size(); ++row) {
        if (row % 65536 == 0) RT_TRY(CheckInterrupt());
        if (members(row)) rows[found++] = row;
      }
      rows_.Set(rows);
    }
    return [rows = *rows_.Get()](RowId id) { return RowId{rows[id.row], id.epoch_key}; };
  }

  std::shared_ptr<const Division> division_;
  size_t part_;
  Memo<Array<int64_t>> rows_;
};

}  // namespace

Result<std::vector<NodePtr>> Split(const NodePtr& input, SplitSizes sizes, std::optional<Seed> seed,
                                   bool allow_overlap) {
  RT_TRY(CheckSizes(sizes));
  std::vector<NodePtr> parts(std::visit([](const auto& list) { return list.size(); }, sizes));
  const auto division = std::make_shared<Division>(std::move(sizes), seed);
  for (size_t part = 0; part < parts.size(); ++part) {
    RT_ASSIGN(parts[part], MakeNode<Part>({input}, division, part));
  }
  if (input->properties().duplicates && !allow_overlap) {
    return Status::Invalid(
        "split: the input holds copies of its rows, as after repeat, so one row ",
        "could land in several parts: split first and repeat the parts, or pass ",
        "allow_overlap=True");
  }
  const Status early = division->Bounds(input, Effort::kFree).status();
  if (early.code() == Status::Code::kInvalid) return early;
  return parts;
}

}  // namespace rowtree
