#include "rowtree/operators/cache.h"

#include "rowtree/core/gather.h"
#include "rowtree/core/interrupt.h"
#include "rowtree/engine/row_numbers.h"
#include "rowtree/engine/tree_adapter.h"
#include "rowtree/sources/row_store.h"

namespace rowtree {
namespace {

using SharedStore = std::shared_ptr<const Memo<RowStore>>;

// Passes on the rows of epoch 0, and keeps them if it gets to their end.
class Recorder : public RowReader {
 public:
  Recorder(NodePtr input, SharedStore store, std::optional<Names> columns, Purpose purpose,
           uint64_t pass)
      : input_(std::move(input), purpose),
        store_(std::move(store)),
        columns_(std::move(columns)),
        pass_(pass) {}

  Status Start() { return input_.Start(PassOfEpoch(0)); }

  Status Next(int64_t max_rows, Rows* out) override {
    Rows rows;
    RT_TRY(input_.Next(max_rows, &rows));
    if (rows.empty()) store_->Set(std::exchange(recorded_, {}));
    for (const Chunk& chunk : rows.chunks()) {
      const Array<RowId> ids = CountFrom({recorded_.size(), pass_}, chunk.size());
      Gatherer copy;
      for (int64_t row = 0; row < chunk.size(); ++row) copy.Add(chunk, row);
      recorded_.Append(copy.Finish().chunks()[0], chunk.size());
      RT_ASSIGN(Table<Column> selected, chunk.Select(columns_.value_or(chunk.names)));
      out->Append(Chunk{std::move(selected), ids});
    }
    return {};
  }

 private:
  TreeAdapter input_;
  SharedStore store_;
  std::optional<Names> columns_;
  uint64_t pass_;
  RowStore recorded_;
};

// To the passes it is a source: whatever one plan wants of the rows, the next may want all.
class CacheOperation : public Operation {
 public:
  explicit CacheOperation(NodePtr input) : input_(std::move(input)) {}

  std::string Describe() const override { return "cache()"; }
  NodePtr subplan() const override { return input_; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    if (out->endless) return Status::Invalid("the input is endless: cache before repeat");
    out->access = Access::kIndexed;
    out->workers = 0;
    out->by_pass = {};
    if (columns_) {
      RT_ASSIGN(out->schema, out->schema->Select(*columns_));
    }
    return {};
  }

  Result<int64_t> Count(const NodePtr& /*node*/, const Counting& counting) const override {
    if (store_->Get() == nullptr) {
      if (counting.effort < Effort::kIndex) return Status::Unsupported("the cache is not filled");
      Result<int64_t> computed = CountRows(input_, {Effort::kIndex, PassOfEpoch(0), counting.cap});
      if (computed.status().code() != Status::Code::kUnsupported) return computed;
    }
    RT_ASSIGN(const RowStore* store, Fill());
    return store->size();
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    const auto pruned = std::make_shared<CacheOperation>(*this);
    pruned->columns_ = wanted;
    return Pruning{.replacement = pruned};
  }

  Result<NodePtr> Expand(const NodePtr& node) const override {
    return store_->Get() == nullptr ? node : FetchAll(node);
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context,
                         uint64_t pass) const override {
    if (store_->Get() != nullptr) return Operation::Open(node, context, pass);
    const Purpose purpose =
        context.purpose == Purpose::kProbe ? Purpose::kProbe : Purpose::kDeliver;
    auto recorder = std::make_unique<Recorder>(input_, store_, columns_, purpose, pass);
    RT_TRY(recorder->Start());
    return recorder;
  }

  Result<Fetcher> OpenFetcher(const NodePtr& /*node*/) const override {
    RT_ASSIGN(const RowStore* store, Fill());
    return store->OpenFetcher(columns_);
  }

 private:
  Result<const RowStore*> Fill() const {
    if (const RowStore* store = store_->Get()) return store;
    Recorder recorder(input_, store_, Names(), Purpose::kDeliver, 0);
    RT_TRY(recorder.Start());
    while (store_->Get() == nullptr) {
      RT_TRY(CheckInterrupt());
      Rows rows;
      RT_TRY(recorder.Next(kEndless, &rows));
    }
    return store_->Get();
  }

  NodePtr input_;
  SharedStore store_ = std::make_shared<Memo<RowStore>>();
  std::optional<Names> columns_;  // If only some are wanted.
};

}  // namespace

Result<NodePtr> Cache(NodePtr input) { return MakeNode<CacheOperation>({}, std::move(input)); }

}  // namespace rowtree
