#include "rowtree/operators/filter.h"

#include "rowtree/data/column_builder.h"
#include "rowtree/data/gather.h"
#include "rowtree/data/lineage.h"
#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/engine/plan/sinking.h"

namespace rowtree {
namespace {

using RowNumbers = std::span<const int64_t>;

// Copies the `kept` items of `size` bytes each. A constant size spares each a call of memcpy.
Array<char> KeepItems(const char* items, auto size, RowNumbers kept) {
  const Array<char> copy(std::ssize(kept) * size);
  char* to = copy.data();
  for (const int64_t row : kept)
    to = CopyBytes({items + (row * size), items + ((row + 1) * size)}, to);
  return copy;
}

template <int64_t kBytes>
constexpr std::integral_constant<int64_t, kBytes> kItemsOf;

Column KeepNumbers(const Column& column, RowNumbers kept) {
  const int64_t size = std::ssize(column.bytes(0));
  return {column.dtype(), std::ssize(kept), Shape(column.shape(0).begin(), column.shape(0).end()),
          size == 8   ? KeepItems(column.data(), kItemsOf<8>, kept)
          : size == 4 ? KeepItems(column.data(), kItemsOf<4>, kept)
                      : KeepItems(column.data(), size, kept)};
}

Column KeepTexts(const Column& column, RowNumbers kept) {
  const int64_t* const from = column.text_starts() + column.start(0);
  const Array<int64_t> starts(std::ssize(kept) + 1);
  int64_t* end = starts.data();
  for (int64_t size = *end = 0; const int64_t row : kept)
    *++end = size += from[row + 1] - from[row];
  const Array<char> copy(*end);
  const char* const text = column.memory().data();
  char* to = copy.data();
  for (const int64_t row : kept) to = CopyBytes({text + from[row], text + from[row + 1]}, to);
  return {column.dtype(), copy, starts};
}

Column KeepRows(const Column& column, RowNumbers kept) {
  const bool variable = IsVariable(column.dtype());
  if (column.rank() > 0 && (variable || column.ragged() || column.nullable())) {
    ColumnBuilder builder(column.dtype(), column.rank());
    int64_t bytes = 0;
    for (const int64_t row : kept) bytes += std::ssize(column.bytes(row));
    builder.ReserveBytes(bytes);
    for (const int64_t row : kept) builder.AddRows(column, row);
    return std::move(builder).Finish();
  }
  Column copy = variable ? KeepTexts(column, kept) : KeepNumbers(column, kept);
  if (column.null_elements().size() > 0) {
    copy.SetNulls(KeepItems(&column.null_elements()[column.start(0)], kItemsOf<1>, kept));
  }
  return copy;
}

Origins OriginsOfKept(const Chunk& chunk, RowNumbers kept) {
  if (chunk.origins.by_id()) return chunk.origins;
  // Sharing saves a copy, unless a few rows would keep the origins of many alive.
  constexpr int64_t kMostSharedForEach = 4;
  if (chunk.size() <= kMostSharedForEach * std::ssize(kept)) {
    return SelectedOrigins(chunk.origins, Array<int64_t>::CopyOf(kept));
  }
  OriginsBuilder origins;
  origins.Reserve(std::ssize(kept));
  for (const int64_t row : kept) origins.Add(chunk, row);
  return std::move(origins).FinishUnmerged();
}

// Appends copies of the `kept` rows, so that a few of them do not pin the whole chunk. The reports
// of skipped rows go on, in a hole if their row is not kept.
void AppendKept(const Chunk& chunk, RowNumbers kept, Rows* out) {
  if (kept.empty()) {
    if (chunk.skipped_rows) out->Append(MakeHole(chunk.ids[0], chunk.skipped_rows->list));
    return;
  }
  Chunk copy{{chunk.names, {}}, Array<RowId>(std::ssize(kept)), chunk.skipped_rows};
  std::ranges::transform(kept, copy.ids.begin(), [&](int64_t row) { return chunk.ids[row]; });
  copy.origins = OriginsOfKept(chunk, kept);
  for (const Column& column : chunk.columns) copy.columns.push_back(KeepRows(column, kept));
  out->Append(std::move(copy));
}

// A group of several chunks is always a copy. So that no row depends on where the chunks end, a
// function that writes to its arguments must get a copy of a single chunk too.
void CopyNumbers(Chunk* arguments) {
  for (Column& column : arguments->columns) {
    if (IsText(column.dtype())) continue;
    ColumnBuilder copy(column.dtype(), column.rank());
    copy.AddRows(column, 0, column.size());
    column = std::move(copy).Finish();
  }
}

class FilterOperation : public KernelOperation,
                        public Prunable,
                        public IgnoresOrder,
                        public Lanewise {
 public:
  FilterOperation(std::shared_ptr<const Predicate> predicate, std::optional<Names> inputs,
                  std::optional<int64_t> batch_size)
      : predicate_(std::move(predicate)), inputs_(std::move(inputs)), batch_size_(batch_size) {}

  std::string Identify() const override {
    return Cat("filter(", predicate_->name(), inputs_ ? ", " + NamesText(inputs_->list()) : "",
               batch_size_ ? Cat(", batch_size=", *batch_size_) : "", ")");
  }
  // Skipped rows count towards a group, or else where the groups start would depend on the jobs.
  Traits traits() const override {
    return {.role = Traits::Role::kVary,
            .group = batch_size_.value_or(1),
            .workers = 1,
            .handles_skipped_rows = batch_size_.has_value()};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    if (batch_size_ > 1) out->NotePositional();
    out->NoteSelective();
    return out->schema && inputs_ ? out->schema->Select(*inputs_).status() : Status();
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    if (!inputs_) return Pruning{};
    NameList needs = wanted.list();
    needs.insert(needs.end(), inputs_->list().begin(), inputs_->list().end());
    return Pruning{needs};
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    return [*this, name = Describe()](Rows rows, Rows* out) -> Status {
      while (!rows.empty()) {
        const int64_t count = batch_size_.value_or(rows.chunks()[0].size());
        RT_TRY(Run(rows.TakeFront(count), out).At(name));
      }
      return {};
    };
  }

 private:
  // Calls the predicate once, on all the rows that are not holes.
  Status Run(const Rows& rows, Rows* out) const {
    Rows arguments;
    for (const Chunk& chunk : rows.chunks()) {
      if (chunk.hole) continue;
      RT_ASSIGN(Chunk columns, chunk.SelectColumns(inputs_));
      columns.skipped_rows.reset();
      arguments.Append(std::move(columns));
    }
    std::vector<int64_t> kept;
    Status status;
    if (!arguments.empty()) {
      RT_ASSIGN(Chunk whole, Concatenate(arguments));
      if (batch_size_ && arguments.chunks().size() == 1) CopyNumbers(&whole);
      status = predicate_->Call(whole, &kept);
    }

    auto next = kept.begin();
    for (int64_t first = 0; const Chunk& chunk : rows.chunks()) {
      const int64_t count = chunk.hole ? 0 : chunk.size();
      const auto begin = next;
      for (; next != kept.end() && *next < first + count; ++next) *next -= first;
      AppendKept(chunk, {begin, next}, out);
      first += count;
    }
    return status;
  }

  std::shared_ptr<const Predicate> predicate_;
  std::optional<Names> inputs_;
  std::optional<int64_t> batch_size_;
};

}  // namespace

Result<NodePtr> Filter(NodePtr input, std::shared_ptr<const Predicate> predicate,
                       std::optional<Names> inputs, std::optional<int64_t> batch_size) {
  RT_TRY(CheckAtLeast("filter: batch_size", batch_size.value_or(1), 1));
  return MakeNode<FilterOperation>({std::move(input)}, std::move(predicate), std::move(inputs),
                                   batch_size);
}

}  // namespace rowtree
