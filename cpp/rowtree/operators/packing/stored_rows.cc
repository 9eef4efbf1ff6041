#include "rowtree/operators/packing/stored_rows.h"

#include "rowtree/data/gather.h"
#include "rowtree/data/job_budget.h"
#include "rowtree/sources/indexed_source.h"

namespace rowtree {
namespace {

constexpr int64_t kNumbersOfReference = sizeof(StoredRows::Reference) / sizeof(int64_t);

// Stands in for a source that stores lengths.
class ReferenceSource : public IndexedSource {
 public:
  ReferenceSource(NodePtr source, int64_t number, StoredColumnPtr lengths)
      : source_(std::move(source)), number_(number), lengths_(std::move(lengths)) {}

  std::string Identify() const override { return source_->operation().Identify(); }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    *out = source_->properties();
    out->schema = Schema{names_, {ValueType{DType::kInt64, {kNumbersOfReference}}}};
    return {};
  }

  Result<int64_t> Count(const NodePtr& /*node*/, const Counting& counting) const override {
    return CountRows(source_, counting);
  }

  Result<Fetcher> OpenFetcher(const NodePtr& /*node*/) const override {
    return [*this](std::span<const RowId> positions, Rows* out) {
      const Array<StoredRows::Reference> references(std::ssize(positions));
      constexpr int64_t kRowsAhead = 16;
      for (int64_t i = -kRowsAhead; i < references.size(); ++i) {
        if (i + kRowsAhead < references.size())
          lengths_->PrefetchLength(positions[i + kRowsAhead].row);
        if (i >= 0) references[i] = {number_, positions[i].row, lengths_->Length(positions[i].row)};
      }
      const Column column(DType::kInt64, references.size(), {kNumbersOfReference},
                          references.AsBytes());
      out->Append(Chunk{{names_, {column}}, Array<RowId>::CopyOf(positions)});
      return Status();
    };
  }

 private:
  NodePtr source_;
  int64_t number_;
  StoredColumnPtr lengths_;
  Names names_ = *Names::Make({"reference"});
};

}  // namespace

Result<std::shared_ptr<const StoredRows>> StoredRows::Open(const NodePtr& plan,
                                                           const Names& columns) {
  auto rows = std::make_shared<StoredRows>();
  RT_ASSIGN(rows->size_, CountRows(plan, {Effort::kIndex}));
  RT_ASSIGN(rows->plan_, rows->Refer(plan, columns.list(), 1));
  RT_ASSIGN(rows->fetch_, rows->plan_->OpenFetcher());
  return rows;
}

Result<NodePtr> StoredRows::Refer(const NodePtr& node, NameList columns,
                                  std::optional<int64_t> copies) {
  if (const auto* stores = node->As<StoresLengths>()) {
    Source source{.copies = copies};
    for (const std::string& name : columns) {
      RT_ASSIGN(source.columns.emplace_back(), stores->OpenColumn(name));
    }
    source.origins = source.columns[0]->origins();
    auto operation = std::make_shared<ReferenceSource>(node, sources_.size(), source.columns[0]);
    sources_.push_back(std::move(source));
    return node->Rewrite(std::move(operation), {});
  }

  const auto* keeps = node->As<KeepsLengths>();
  const std::optional<int64_t> own = keeps == nullptr ? std::nullopt : keeps->copies();
  copies = copies && own ? std::optional(MultiplyCounts(*copies, *own)) : std::nullopt;
  if (keeps != nullptr) {
    for (std::string& name : columns) name = keeps->NameInInput(name);
  }
  std::vector<NodePtr> inputs;
  for (const NodePtr& input : node->inputs()) {
    RT_ASSIGN(inputs.emplace_back(), Refer(input, columns, copies));
  }
  if (keeps == nullptr) return node->WithInputs(std::move(inputs));
  return keeps->OrderAlike(node, std::move(inputs));
}

Result<StoredRows::Run> StoredRows::Find(RowId first, int64_t count) const {
  count = std::min(count, size_ - first.row);
  if (count <= 0) return Run();
  const JobBudget unlimited(JobBudget::kUnlimited);
  Rows rows;
  RT_TRY(fetch_(ConsecutiveIds(first, count), &rows));
  RT_ASSIGN(const Chunk all, Concatenate(rows));
  Run run{all.ids, Array<Reference>(count)};
  std::memcpy(run.references.data(), all.columns[0].data(), count * sizeof(Reference));
  return run;
}

std::optional<int64_t> StoredRows::TotalLength() const {
  int64_t total = 0;
  for (const Source& source : sources_) {
    if (!source.copies) return std::nullopt;
    total = AddCounts(total, MultiplyCounts(*source.copies, source.columns[0]->TotalLength()));
  }
  return total;
}

}  // namespace rowtree
