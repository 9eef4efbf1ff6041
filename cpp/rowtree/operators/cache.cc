#include "rowtree/operators/cache.h"

#include "rowtree/data/gather.h"
#include "rowtree/data/lineage.h"
#include "rowtree/engine/execution/tree_adapter.h"
#include "rowtree/engine/optimizer/row_numbers.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/reader_operation.h"
#include "rowtree/sources/row_store.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

// Reads epoch 0 once for all the readers that there are at the time.
class Recording {
 public:
  Recording(NodePtr input, Purpose purpose)
      : input_(std::move(input), purpose), probing_(purpose == Purpose::kProbe) {}

  // Sets `*chunk` to the `i`-th, or leaves it empty if there are fewer.
  Status Read(size_t i, Chunk* chunk) {
    return semaphore_.Run([&]() -> Status {
      if (i >= chunks_.size() && !ended_) RT_TRY(Extend());
      if (i < chunks_.size()) *chunk = chunks_[i];
      return {};
    });
  }

  // Only once `Read` has found the end.
  RowStore Finish() const {
    RowStore store;
    const Origins origins = NumberedOrigins(chunks_);
    for (Chunk chunk : chunks_) {
      chunk.origins = origins;
      store.Append(chunk, chunk.size());
    }
    return store;
  }

 private:
  Status Extend() {
    if (!input_.running()) RT_TRY(input_.Start(KeyOfEpoch(0)));
    Rows rows;
    RT_TRY(input_.Next(probing_ ? 1 : kEndless, &rows));
    ended_ = rows.empty();
    chunks_.insert(chunks_.end(), rows.chunks().begin(), rows.chunks().end());
    return {};
  }

  Semaphore semaphore_{1};
  TreeAdapter input_;
  bool probing_;
  std::vector<Chunk> chunks_;
  bool ended_ = false;
};

struct Shared {
  Memo<RowStore> store;
  SharedWhileUsed<Recording> recording;
};

// Passes on copies of the recorded rows, and stores them if it gets to their end.
class Playback : public RowReader {
 public:
  Playback(const NodePtr& input, std::shared_ptr<const Shared> shared, std::optional<Names> columns,
           Purpose purpose, uint64_t epoch_key)
      : shared_(std::move(shared)),
        columns_(std::move(columns)),
        probing_(purpose == Purpose::kProbe),
        next_{0, epoch_key} {
    recording_ = std::make_shared<Recording>(input, probing_ ? purpose : Purpose::kDeliver);
    if (!probing_) recording_ = shared_->recording.Join(recording_);
  }

  Status Next(int64_t max_rows, Rows* out) override {
    if (rest_.size() == 0) RT_TRY(Advance());
    if (rest_.size() == 0) return {};
    const int64_t count = std::min(max_rows, rest_.size());
    RT_ASSIGN(const Chunk selected, rest_.SelectColumns(columns_));
    Gatherer copy;
    for (int64_t row = 0; row < count; ++row, ++next_.row) copy.Add(selected, row, next_);
    out->Append(copy.Finish());
    rest_ = rest_.Slice(count, rest_.size() - count);
    // Looks ahead, because a zip or a take may never ask for the end.
    return rest_.size() == 0 && !probing_ ? Advance() : Status();
  }

 private:
  Status Advance() {
    RT_TRY(recording_->Read(chunk_++, &rest_));
    PinOrigins(&rest_);
    if (rest_.size() == 0 && shared_->store.Get() == nullptr)
      shared_->store.Set(recording_->Finish());
    return {};
  }

  std::shared_ptr<const Shared> shared_;
  std::shared_ptr<Recording> recording_;
  std::optional<Names> columns_;
  bool probing_;
  RowId next_;
  size_t chunk_ = 0;
  Chunk rest_;
};

// The optimizer treats it as a source, and does not prune its input: another plan may want more
// columns from the same cache.
class CacheOperation : public ReaderOperation,
                       public Fetchable,
                       public Prunable,
                       public Expandable {
 public:
  explicit CacheOperation(NodePtr input) : input_(std::move(input)) {}

  std::string Identify() const override { return "cache()"; }
  NodePtr subplan() const override { return input_; }
  Traits traits() const override { return {.buffers = true}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    if (out->endless) return Status::Invalid("the input is endless: cache before repeat");
    out->access = Access::kIndexed;
    out->workers = 0;
    out->by_epoch = {};
    out->reshuffle_unstated = false;
    if (columns_) {
      RT_ASSIGN(out->schema, out->schema->Select(*columns_));
    }
    return {};
  }

  Result<int64_t> Count(const NodePtr& /*node*/, const Counting& counting) const override {
    if (stored() == nullptr) {
      if (counting.effort < Effort::kIndex) return Status::Unsupported("the cache is not filled");
      Result<int64_t> computed = CountRows(input_, {Effort::kIndex, KeyOfEpoch(0), counting.cap});
      if (computed.status().code() != Status::Code::kUnsupported) return computed;
    }
    return Fill(counting.cap);
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    const auto pruned = std::make_shared<CacheOperation>(*this);
    pruned->columns_ = wanted;
    return Pruning{.replacement = pruned};
  }

  Result<NodePtr> Expand(const NodePtr& node) const override {
    return stored() == nullptr ? node : FetchAll(node);
  }

  Result<ReaderPtr> Open(const NodePtr& /*node*/, const Context& context, uint64_t epoch_key,
                         int64_t /*first*/) const override {
    return std::make_unique<Playback>(input_, shared_, columns_, context.purpose, epoch_key);
  }

  Result<Fetcher> OpenFetcher(const NodePtr& /*node*/) const override {
    RT_TRY(Fill(kEndless).status());
    return stored()->OpenFetcher(columns_);
  }

 private:
  const RowStore* stored() const { return shared_->store.Get(); }

  // Reads until all is stored, or until `cap`. Returns the rows that it knows of.
  Result<int64_t> Fill(int64_t cap) const {
    if (stored() != nullptr) return stored()->size();
    Playback playback(input_, shared_, Names(), Purpose::kDeliver, 0);
    for (int64_t count = 0; stored() == nullptr;) {
      if (count >= cap) return count;
      RT_TRY(CheckInterrupt());
      Rows rows;
      RT_TRY(playback.Next(kEndless, &rows));
      count += rows.size();
    }
    return stored()->size();
  }

  NodePtr input_;
  std::shared_ptr<const Shared> shared_ = std::make_shared<Shared>();
  std::optional<Names> columns_;  // If only some are wanted.
};

}  // namespace

Result<NodePtr> Cache(NodePtr input, bool freeze) {
  const Properties& rows = input->properties();
  if (!freeze && !rows.endless && (rows.by_epoch.order || rows.by_epoch.values)) {
    return Status::Invalid("cache: a random step comes before it, so every epoch would repeat the ",
                           "draws of the first: call cache() before that step, or write ",
                           "cache(freeze=True) to keep those draws");
  }
  return MakeNode<CacheOperation>({}, std::move(input));
}

}  // namespace rowtree
