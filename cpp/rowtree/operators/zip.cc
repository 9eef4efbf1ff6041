#include "rowtree/operators/zip.h"

#include "rowtree/core/losses.h"
#include "rowtree/engine/lookahead.h"
#include "rowtree/engine/lower.h"

namespace rowtree {
namespace {

template <typename T>
Result<Table<T>> SideBySide(const std::vector<Table<T>>& tables) {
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
    std::vector<Table<Column>> fronts;
    fronts.reserve(parts.size());
    std::vector<Loss> losses;
    bool hole = false;
    for (Rows* part : parts) {
      const Chunk front = std::move(part->TakeFront(count).chunks()[0]);
      CollectLosses(front, &losses);
      hole |= front.hole;
      fronts.push_back(front);
    }
    Result<Table<Column>> joined = SideBySide(fronts);
    RT_TRY(joined.status().At("zip"));
    Rows rows(hole ? MakeHole(ids[0], {}) : Chunk{std::move(*joined), std::move(ids)});
    AttachLosses({std::move(losses)}, &rows);
    out->Append(std::move(rows));
    max_rows -= count;
  }
  return {};
}

class ZipReader : public RowReader {
 public:
  explicit ZipReader(std::vector<Lookahead> inputs) : inputs_(std::move(inputs)) {}

  Status Next(int64_t max_rows, Rows* out) override {
    std::vector<Rows*> parts;
    for (Lookahead& input : inputs_) {
      RT_TRY(input.Fill(max_rows));
      if (input.rows().empty()) {
        inputs_.clear();
        break;
      }
      parts.push_back(&input.rows());
    }
    return inputs_.empty() ? Status() : JoinFronts(parts, max_rows, out);
  }

 private:
  std::vector<Lookahead> inputs_;  // None once one has ended.
};

class ZipOperation : public Operation {
 public:
  std::string Describe() const override { return "zip"; }
  Traits traits() const override { return {.seeks = true}; }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    std::vector<Schema> schemas;
    for (const Properties& input : inputs) {
      out->Join(input);
      out->endless &= input.endless;
      if (input.schema) schemas.push_back(*input.schema);
    }
    out->NotePositional();
    RT_ASSIGN(out->schema, SideBySide(schemas));
    if (schemas.size() < inputs.size()) out->schema.reset();
    return {};
  }

  // Counts the cheap inputs first: they bound how far a dry run of the others must go.
  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    Counting cheaply = counting;
    cheaply.effort = std::min(
        counting.effort, counting.effort == Effort::kEstimate ? Effort::kQuick : Effort::kIndex);
    std::vector<NodePtr> rest;
    for (const NodePtr& input : node->inputs()) {
      const Result<int64_t> rows = CountRows(input, cheaply);
      if (rows.status().code() == Status::Code::kUnsupported && cheaply.effort < counting.effort) {
        rest.insert(input->properties().endless ? rest.end() : rest.begin(), input);
      } else {
        RT_ASSIGN(cheaply.cap, rows);
      }
    }
    int64_t count = cheaply.cap;
    for (const NodePtr& input : rest) {
      RT_ASSIGN(count, CountRows(input, counting.UpTo(count)));
    }
    return count;
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    return Pruning{wanted.list()};
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context,
                         uint64_t pass) const override {
    return OpenAt(node, context, pass, 0);
  }

  Result<ReaderPtr> OpenAt(const NodePtr& node, const Context& context, uint64_t pass,
                           int64_t first) const override {
    std::vector<Lookahead> inputs;
    for (const NodePtr& input : node->inputs()) {
      RT_ASSIGN(ReaderPtr reader, OpenReader(input, context, pass, first));
      inputs.emplace_back(std::move(reader));
    }
    return std::make_unique<ZipReader>(std::move(inputs));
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
};

}  // namespace

Result<NodePtr> Zip(std::vector<NodePtr> inputs) {
  if (inputs.empty()) return Status::Invalid("zip: give at least one dataset");
  return MakeNode<ZipOperation>(std::move(inputs));
}

}  // namespace rowtree
