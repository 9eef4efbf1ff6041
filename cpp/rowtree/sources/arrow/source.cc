#include "rowtree/sources/arrow/source.h"

#include "rowtree/engine/plan/identity.h"
#include "rowtree/sources/arrow/blocks.h"
#include "rowtree/sources/arrow/index.h"
#include "rowtree/sources/indexed_source.h"

namespace rowtree {
namespace {

// What a source shares with its pruned forms and its readers.
struct ArrowState {
  ArrowInput unpruned;
  std::shared_ptr<const ArrowBlockList> blocks;  // Null unless the table has blocks.
  Memo<std::shared_ptr<const ArrowIndex>> index;
  Memo<std::optional<int64_t>> size;
  std::atomic<bool> had_rows = false;
};

// Reads a table that has no blocks, and notices if it gives other rows than it did before.
class StreamReader : public RowReader {
 public:
  StreamReader(std::shared_ptr<ArrowState> state, const std::shared_ptr<const ArrowInput>& input,
               Purpose purpose, uint64_t epoch_key)
      : state_(std::move(state)),
        reader_(input, [=] { return input->table->Open(input->columns.TopNames(), purpose); },
                {0, epoch_key}) {}

  Status Next(int64_t max_rows, Rows* out) override {
    const int64_t before = out->size();
    const Status status = reader_.Next(max_rows, out);
    rows_ += out->size() - before;
    if (rows_ > 0) state_->had_rows = true;
    RT_TRY(status);
    return out->size() > before ? Status() : CheckCount().At(state_->unpruned.table->name());
  }

 private:
  Status CheckCount() const {
    if (const auto* size = state_->size.Get(); size != nullptr && *size && **size != rows_) {
      return Status::DataError("it had ", **size, " rows and now gave ", rows_,
                               ": build the dataset again");
    }
    if (rows_ > 0 || !state_->had_rows) return {};
    return Status::Misuse("it had rows and now gave none, as a stream that can be read only once ",
                          "does: call cache(), or read it into a table first");
  }

  std::shared_ptr<ArrowState> state_;
  ArrowReader reader_;
  int64_t rows_ = 0;
};

// What the streamed and the indexed source have in common. `Self` derives from this.
template <typename Self, typename... Bases>
class ArrowOperation : public Bases...,
                       public Prunable,
                       public BlockSource,
                       public IdentifiesTypes {
 public:
  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): `Self` inherits it.
  ArrowOperation(std::shared_ptr<ArrowState> state, ArrowInput input)
      : state_(std::move(state)), input_(std::make_shared<ArrowInput>(std::move(input))) {}

  std::string Describe() const override {
    return Cat(table().name(), " of ", NamesText(input_->columns.names().list()));
  }

  std::string Identify() const override {
    return Cat(table().identity(), " of ", Join(input_->identity.names, Quote),
               input_->fills.Identify());
  }
  NameList IdentifyTypes() const override { return input_->identity.types; }

  Result<Origin> origin() const override {
    RT_ASSIGN(Files files, table().FindFiles());
    return Origin{std::move(files)};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    const bool may_skip = out->may_skip;
    *out = input_->inherited;
    out->may_skip = may_skip;
    out->sharded |= table().traits().sliced;
    out->schema = input_->columns.schema();
    if (!table().traits().indexed) return {};
    out->access = Access::kIndexed;
    for (size_t i = 0; i < out->schema->columns.size(); ++i) {
      const std::optional<ValueType>& type = out->schema->columns[i];
      if (type && type->shape.size() == 1 && (IsInteger(type->dtype) || IsFloat(type->dtype))) {
        out->stored_lengths.push_back(out->schema->names[i]);
      }
    }
    return {};
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    ArrowInput pruned = *input_;
    RT_ASSIGN(pruned.columns, pruned.columns.Select(wanted));
    return Pruning{.replacement = std::make_shared<Self>(state_, std::move(pruned))};
  }

  BlocksPtr blocks() const override {
    return state_->blocks ? state_->blocks->ForShuffle(input_) : nullptr;
  }

 protected:
  const std::shared_ptr<ArrowState>& state() const { return state_; }
  const std::shared_ptr<const ArrowInput>& input() const { return input_; }
  const ArrowTable& table() const { return *input_->table; }

 private:
  std::shared_ptr<ArrowState> state_;
  std::shared_ptr<const ArrowInput> input_;
};

class StreamedArrow : public ArrowOperation<StreamedArrow, ReaderOperation, Source> {
 public:
  using ArrowOperation::ArrowOperation;

  Traits traits() const override {
    return {.skips = !!input()->on_error,
            .seek = state()->blocks ? Traits::Seek::kCustom : Traits::Seek::kNone,
            .checkpoints = !!state()->blocks};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    const std::optional<int64_t>* size = state()->size.Get();
    if (size == nullptr && counting.effort >= Effort::kQuick) {
      RT_ASSIGN(const std::optional<int64_t> asked, table().Size());
      size = state()->size.Set(asked);
    }
    if (size != nullptr && *size) return **size;
    return DryRun(node, counting);
  }

  Result<ReaderPtr> Open(const NodePtr& /*node*/, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    if (state()->blocks) return state()->blocks->OpenInOrder(input(), context, epoch_key, first);
    return std::make_unique<StreamReader>(state(), input(), context.purpose, epoch_key);
  }
};

class IndexedArrow : public ArrowOperation<IndexedArrow, IndexedSource, StoresLengths> {
 public:
  using ArrowOperation::ArrowOperation;

  Traits traits() const override { return {.skips = !!input()->on_error}; }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    const Effort needed = state()->blocks ? Effort::kIndex : Effort::kQuick;
    if (state()->index.Get() == nullptr && counting.effort < needed) return DryRun(node, counting);
    RT_ASSIGN(const auto index, Load());
    return index->size();
  }

  Result<Fetcher> OpenFetcher(const NodePtr& /*node*/) const override {
    RT_ASSIGN(const auto index, Load());
    return index->OpenFetcher(input());
  }

  Result<StoredColumnPtr> OpenColumn(const std::string& name) const override {
    RT_ASSIGN(const auto index, Load());
    RT_ASSIGN(const Names only, Names::Make({name}));
    const auto pruned = std::make_shared<ArrowInput>(*input());
    RT_ASSIGN(pruned->columns, pruned->columns.Select(only));
    return index->OpenColumn(pruned);
  }

 private:
  Result<std::shared_ptr<const ArrowIndex>> Load() const {
    if (const auto* index = state()->index.Get()) return *index;
    RT_ASSIGN(auto index, ArrowIndex::Load(state()->unpruned));
    return *state()->index.Set(std::move(index));
  }
};

}  // namespace

Result<NodePtr> FromArrow(ArrowInput input) {
  auto state = std::make_shared<ArrowState>();
  state->unpruned = input;
  const ArrowTable::Traits& traits = input.table->traits();
  if (traits.files_of_blocks > 0) state->blocks = std::make_shared<ArrowBlockList>(input.table);
  if (traits.indexed) return MakeNode<IndexedArrow>({}, std::move(state), std::move(input));
  return MakeNode<StreamedArrow>({}, std::move(state), std::move(input));
}

}  // namespace rowtree
