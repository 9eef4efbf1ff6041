#include "rowtree/operators/zip.h"

#include "rowtree/data/lineage.h"
#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/execution/lookahead.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/plan/hooks.h"

namespace rowtree {
namespace {

template <typename T>
Result<Table<T>> SideBySide(const auto& tables) {
  NameList names;
  std::vector<T> columns;
  for (const Table<T>& table : tables) {
    names.insert(names.end(), table.names.list().begin(), table.names.list().end());
    columns.insert(columns.end(), table.columns.begin(), table.columns.end());
  }
  RT_ASSIGN(Names distinct, Names::Make(std::move(names)));
  return Table<T>{std::move(distinct), std::move(columns)};
}

// Joins rows from the front of each part, until one has no more. They get the first part's ids.
Status JoinFronts(const std::vector<Rows*>& parts, int64_t max_rows, Rows* out) {
  while (max_rows > 0 && std::ranges::none_of(parts, &Rows::empty)) {
    int64_t count = max_rows;
    for (const Rows* part : parts) count = std::min(count, part->chunks()[0].size());
    Array<RowId> ids = parts[0]->chunks()[0].ids.Slice(0, count);
    std::vector<Chunk> fronts;
    fronts.reserve(parts.size());
    std::vector<SkippedRow> skipped_rows;
    bool hole = false;
    for (Rows* part : parts) {
      const Chunk& front = fronts.emplace_back(std::move(part->TakeFront(count).chunks()[0]));
      CollectSkipped(front, &skipped_rows);
      hole |= front.hole;
    }
    Result<Table<Column>> joined = SideBySide<Column>(fronts);
    RT_TRY(joined.status().At("zip"));
    Rows rows(hole ? MakeHole(ids[0], {}) : Chunk{std::move(*joined), std::move(ids)});
    SetOrigins(ZippedOrigins(fronts), &rows);
    AttachSkipped({std::move(skipped_rows)}, &rows);
    out->Append(std::move(rows));
    max_rows -= count;
  }
  return {};
}

Status Unequal(size_t shorter, int64_t rows, size_t longer) {
  return Status::Invalid(
      "zip: dataset ", shorter, " ends after ", rows, " rows, and dataset ", longer,
      " has more: give them one length, or pass strict=False to end with the ", "shortest");
}

class ZipReader : public RowReader {
 public:
  // The inputs that are `checked` must end together.
  ZipReader(std::vector<Lookahead> inputs, std::vector<size_t> checked, int64_t first)
      : inputs_(std::move(inputs)), checked_(std::move(checked)), position_(first) {}

  Status Next(int64_t max_rows, Rows* out) override {
    std::vector<Rows*> parts;
    for (Lookahead& input : inputs_) {
      RT_TRY(input.Fill(max_rows));
      if (input.rows().empty()) return End(parts.size());
      parts.push_back(&input.rows());
    }
    if (parts.empty()) return {};
    const int64_t before = out->size();
    Status status = JoinFronts(parts, max_rows, out);
    position_ += out->size() - before;
    return status;
  }

 private:
  Status End(size_t ended) {
    for (const size_t other : checked_) {
      if (other == ended) continue;
      RT_TRY(inputs_[other].Fill(1));
      if (!inputs_[other].rows().empty()) return Unequal(ended, position_, other);
    }
    inputs_.clear();
    return {};
  }

  std::vector<Lookahead> inputs_;  // None once one has ended.
  std::vector<size_t> checked_;
  int64_t position_;
};

// Fails if counting with this little effort shows that the inputs of a zip differ in length.
Status CheckKnownLengths(const NodePtr& zip, const Counting& counting) {
  const Status counted = CountRows(zip, counting).status();
  return counted.code() == Status::Code::kUnsupported ? Status() : counted;
}

class ZipOperation : public ReaderOperation, public Fetchable, public ForwardsColumns {
 public:
  explicit ZipOperation(bool strict) : strict_(strict) {}

  std::string Identify() const override { return "zip"; }
  Traits traits() const override { return {.seek = Traits::Seek::kDirect, .checkpoints = true}; }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    std::vector<Schema> schemas;
    for (const Properties& input : inputs) {
      out->Join(input);
      out->endless &= input.endless;
      if (input.schema) schemas.push_back(*input.schema);
    }
    out->NotePositional();
    RT_ASSIGN(out->schema, SideBySide<std::optional<ValueType>>(schemas));
    if (schemas.size() < inputs.size()) out->schema.reset();
    return {};
  }

  // Counts the cheap inputs first: they bound how far a dry run of the others must go.
  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    const std::vector<NodePtr>& inputs = node->inputs();
    std::vector<int64_t> counts(inputs.size(), counting.cap);
    int64_t shortest = counting.cap;
    const auto count = [&](size_t i, Effort effort) -> Status {
      // One row more than the shortest has is enough to show a longer input.
      const int64_t cap = std::min(counting.cap, AddCounts(shortest, strict_ ? 1 : 0));
      RT_ASSIGN(counts[i], CountRows(inputs[i], {effort, counting.epoch_key, cap}));
      shortest = std::min(shortest, counts[i]);
      return {};
    };
    const bool estimating = counting.effort == Effort::kEstimate;
    const Effort cheap = std::min(counting.effort, estimating ? Effort::kQuick : Effort::kIndex);
    std::vector<size_t> rest;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Status counted = count(i, cheap);
      if (counted.code() == Status::Code::kUnsupported && cheap < counting.effort) {
        rest.insert(inputs[i]->properties().endless ? rest.end() : rest.begin(), i);
      } else {
        RT_TRY(counted);
      }
    }
    for (const size_t i : rest) RT_TRY(count(i, counting.effort));
    if (estimating && !rest.empty()) return shortest;
    for (const size_t i : Checked(node)) {
      if (counts[i] == shortest) continue;
      return Unequal(std::ranges::min_element(counts) - counts.begin(), shortest, i);
    }
    return shortest;
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    if (strict_) RT_TRY(CheckKnownLengths(node, {Effort::kQuick, epoch_key}));
    std::vector<Lookahead> inputs;
    for (const NodePtr& input : node->inputs()) {
      const Context below = context.ForInput(std::ssize(inputs), std::identity());
      RT_ASSIGN(ReaderPtr reader, OpenReader(input, below, epoch_key, first));
      inputs.emplace_back(std::move(reader));
    }
    return std::make_unique<ZipReader>(std::move(inputs), Checked(node), first);
  }

  Result<Fetcher> OpenFetcher(const NodePtr& node) const override {
    std::vector<Fetcher> inputs;
    for (const NodePtr& input : node->inputs()) {
      RT_ASSIGN(inputs.emplace_back(), input->OpenFetcher());
    }
    return [inputs = std::move(inputs)](std::span<const RowId> positions, Rows* out) -> Status {
      std::vector<Rows> fetched(inputs.size());
      std::vector<Rows*> parts;
      Status earliest;
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (Status status = inputs[i](positions, &fetched[i]); !status.ok()) earliest = status;
        positions = positions.first(fetched[i].size());
        parts.push_back(&fetched[i]);
      }
      RT_TRY(JoinFronts(parts, kEndless, out));
      return earliest;
    };
  }

 private:
  // The inputs that must be as long as the zip.
  std::vector<size_t> Checked(const NodePtr& node) const {
    std::vector<size_t> checked;
    for (size_t i = 0; strict_ && i < node->inputs().size(); ++i) {
      if (!node->inputs()[i]->properties().endless) checked.push_back(i);
    }
    return checked;
  }

  bool strict_;
};

}  // namespace

Result<NodePtr> Zip(std::vector<NodePtr> inputs, bool strict) {
  if (inputs.empty()) return Status::Invalid("zip: give at least one dataset");
  RT_ASSIGN(NodePtr zip, MakeNode<ZipOperation>(std::move(inputs), strict));
  if (strict) RT_TRY(CheckKnownLengths(zip, {Effort::kFree}));
  return zip;
}

}  // namespace rowtree
