#include "rowtree/sources/user_source.h"

#include "rowtree/data/lineage.h"
#include "rowtree/engine/plan/reader_operation.h"
#include "rowtree/sources/indexed_source.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

class SequenceSource : public IndexedSource {
 public:
  SequenceSource(std::shared_ptr<const Sequence> sequence, std::optional<Names> columns)
      : sequence_(std::move(sequence)), columns_(std::move(columns)) {}

  std::string Identify() const override { return Cat("from_sequence(", sequence_->name(), ")"); }
  Traits traits() const override { return {.workers = 1}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->access = Access::kIndexed;
    if (columns_) out->schema = UntypedSchema(*columns_);
    return {};
  }

  Result<int64_t> Count(const NodePtr& /*node*/, const Counting& counting) const override {
    if (counting.effort < Effort::kQuick) return Status::Unsupported("it would run user code");
    Result<int64_t> size = sequence_->Size();
    RT_TRY(size.status().At(Describe()));
    if (const int64_t first = *first_size_.Set(*size); first != *size) {
      return Status::Invalid(Describe(), ": its length was ", first, " and is now ", *size,
                             ": build the dataset again");
    }
    return size;
  }

  Result<Fetcher> OpenFetcher(const NodePtr& node) const override {
    return [this, owner = node](std::span<const RowId> positions, Rows* out) {
      const auto semaphore = semaphore_.Join(std::make_shared<Semaphore>(1));
      const size_t before = out->chunks().size();
      const Status status = semaphore->Run([&] { return sequence_->Get(positions, out); });
      SetOrigins(InMemory(), out, before);
      return status.At(Describe());
    };
  }

 private:
  std::shared_ptr<const Sequence> sequence_;
  std::optional<Names> columns_;
  Memo<int64_t> first_size_;
  SharedWhileUsed<Semaphore> semaphore_;
};

class GeneratorSource : public ReaderOperation {
 public:
  GeneratorSource(std::shared_ptr<const Generator> generator, std::optional<Names> columns)
      : generator_(std::move(generator)), columns_(std::move(columns)) {}

  std::string Identify() const override { return Cat("from_generator(", generator_->name(), ")"); }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    if (columns_) out->schema = UntypedSchema(*columns_);
    return {};
  }

  Result<ReaderPtr> Open(const NodePtr& /*node*/, const Context& context, uint64_t epoch_key,
                         int64_t /*first*/) const override {
    Result<ReaderPtr> rows = generator_->Open(context.purpose, epoch_key);
    RT_TRY(rows.status().At(Describe()));
    return std::make_unique<Reader>(std::move(*rows), Describe());
  }

 private:
  class Reader : public RowReader {
   public:
    Reader(ReaderPtr rows, std::string name) : rows_(std::move(rows)), name_(std::move(name)) {}
    Status Next(int64_t max_rows, Rows* out) override {
      const size_t before = out->chunks().size();
      const Status status = rows_->Next(max_rows, out);
      SetOrigins(InMemory(), out, before);
      return status.At(name_);
    }

   private:
    ReaderPtr rows_;
    std::string name_;
  };

  std::shared_ptr<const Generator> generator_;
  std::optional<Names> columns_;
};

}  // namespace

Result<NodePtr> FromSequence(std::shared_ptr<const Sequence> sequence,
                             std::optional<Names> columns) {
  return MakeNode<SequenceSource>({}, std::move(sequence), std::move(columns));
}

Result<NodePtr> FromGenerator(std::shared_ptr<const Generator> generator,
                              std::optional<Names> columns) {
  return MakeNode<GeneratorSource>({}, std::move(generator), std::move(columns));
}

}  // namespace rowtree
