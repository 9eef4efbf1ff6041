#include "rowtree/engine/optimizer/row_numbers.h"

#include "rowtree/data/gather.h"
#include "rowtree/data/lineage.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/engine/plan/reader_operation.h"

namespace rowtree {
namespace {

class RowNumbers : public ReaderOperation, public Fetchable {
 public:
  explicit RowNumbers(NodePtr target) : target_(std::move(target)) {}

  std::string Identify() const override { return "row_numbers()"; }

  Traits traits() const override { return {.seek = Traits::Seek::kCustom}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->schema = Schema();
    out->access = Access::kIndexed;
    out->endless = target_->properties().endless;
    out->by_epoch = target_->properties().by_epoch;
    out->by_process = target_->properties().by_process;
    out->references = true;
    return {};
  }

  Result<int64_t> Count(const NodePtr& /*node*/, const Counting& counting) const override {
    return CountRows(target_, counting);
  }

  Result<ReaderPtr> Open(const NodePtr& /*node*/, const Context& /*context*/, uint64_t epoch_key,
                         int64_t first) const override {
    RT_ASSIGN(const int64_t size, CountRows(target_, {Effort::kIndex}));
    return std::make_unique<Reader>(size, RowId{std::min(first, size), epoch_key});
  }

  Result<Fetcher> OpenFetcher(const NodePtr& /*node*/) const override {
    return [](std::span<const RowId> positions, Rows* out) {
      out->Append(Chunk{{}, Array<RowId>::CopyOf(positions)});
      return Status();
    };
  }

 private:
  class Reader : public RowReader {
   public:
    Reader(int64_t size, RowId first) : size_(size), next_(first) {}

    Status Next(int64_t max_rows, Rows* out) override {
      const int64_t count = std::min({max_rows, size_ - next_.row, kMostRows});
      out->Append(Chunk{{}, ConsecutiveIds(next_, count)});
      next_.row += count;
      return {};
    }

   private:
    static constexpr int64_t kMostRows = 1 << 16;
    int64_t size_;
    RowId next_;
  };

  NodePtr target_;
};

class Fetch : public KernelOperation {
 public:
  explicit Fetch(NodePtr target) : target_(std::move(target)) {}

  std::string Identify() const override { return "fetch by number from"; }
  NodePtr subplan() const override { return target_; }
  Traits traits() const override {
    return {.role = Traits::Role::kMap, .workers = target_->properties().workers};
  }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    out->schema = inputs.back().schema;
    out->references = inputs.back().references;
    out->may_skip = inputs.back().may_skip;
    out->LimitAccess(inputs.back().access);
    return {};
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    RT_ASSIGN(Fetcher fetch, target_->OpenFetcher());
    return [fetch = std::move(fetch)](const Rows& numbers, Rows* out) -> Status {
      RT_ASSIGN(const Chunk all, Concatenate(numbers));
      return fetch(all.ids, out);
    };
  }

 private:
  NodePtr target_;
};

class ListReader : public RowReader {
 public:
  ListReader(Fetcher fetch, std::vector<int64_t> rows, uint64_t epoch_key, ReaderPtr rest)
      : fetch_(std::move(fetch)),
        rows_(std::move(rows)),
        epoch_key_(epoch_key),
        rest_(std::move(rest)) {}

  Status Next(int64_t max_rows, Rows* out) override {
    constexpr int64_t kMostRows = 256;
    const Array<RowId> ids(std::min({max_rows, std::ssize(rows_) - done_, kMostRows}));
    if (ids.size() == 0) return rest_ ? rest_->Next(max_rows, out) : Status();
    for (RowId& id : ids) id = {rows_[done_++], epoch_key_};
    return fetch_(ids, out);
  }

 private:
  Fetcher fetch_;
  std::vector<int64_t> rows_;
  uint64_t epoch_key_;
  ReaderPtr rest_;
  int64_t done_ = 0;
};

}  // namespace

Result<NodePtr> FetchAll(const NodePtr& target) {
  RT_ASSIGN(NodePtr numbers, target->Rewrite(std::make_shared<RowNumbers>(target), {}));
  return target->Rewrite(std::make_shared<Fetch>(target), {std::move(numbers)});
}

void NumberFrom(RowId* next, Rows* rows) {
  for (Chunk& chunk : rows->chunks()) {
    PinOrigins(&chunk);
    chunk.ids = ConsecutiveIds(*next, chunk.size());
    next->row += chunk.size();
  }
}

ReaderPtr FetchBefore(Fetcher fetch, std::vector<int64_t> rows, uint64_t epoch_key,
                      ReaderPtr rest) {
  return std::make_unique<ListReader>(std::move(fetch), std::move(rows), epoch_key,
                                      std::move(rest));
}

}  // namespace rowtree
