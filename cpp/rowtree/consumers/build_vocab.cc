#include "rowtree/consumers/build_vocab.h"

#include "rowtree/data/column_builder.h"
#include "rowtree/data/row_names.h"
#include "rowtree/engine/optimizer/project.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/threads/interrupt.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree {
namespace {

Status CheckCountable(const std::string& name, DType dtype) {
  if (dtype == DType::kStr) return {};
  return Status::Unsupported(
      "column ", ColumnName{name}, " is ", dtype, " and tokens are str: ",
      dtype == DType::kBytes
          ? Message(PythonOrShell("map rt.transforms.Cast('str') first", "give it the --type str"))
          : Message("name the columns of text with ", Argument{"columns"}));
}

// Lends each running job a map of its own, so that counting takes no lock. A map that has grown
// large is emptied into the total, or memory would grow with threads times distinct tokens.
class Tally {
 public:
  explicit Tally(std::shared_ptr<TokenCounts> total) : total_(std::move(total)) {}

  Status Count(const Column& texts) {
    TokenMap part = Borrow();
    const int64_t end = texts.start(texts.size());
    for (int64_t first = texts.start(0); first < end; first += kStep) {
      RT_TRY(CheckInterrupt());
      part.Count(texts, first, std::min(kStep, end - first));
      // Growing step by step costs more, and pushes frequent tokens from their first slots.
      if (part.size() > kStep) part.Reserve(kMostTokens);
      if (part.size() > kMostTokens - kStep || part.long_bytes() > kMostLongBytes) {
        total_->Add(part);
        part.Clear();
      }
    }
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(part));
    return {};
  }

  // Once no job runs.
  static Status Finish(const std::shared_ptr<Tally>& tally) {
    return ParallelFor(std::ssize(tally->idle_), [tally](int64_t /*i*/) {
      tally->total_->Add(tally->Borrow());
      return Status();
    });
  }

 private:
  static constexpr int64_t kStep = 1 << 13;
  static constexpr int64_t kMostTokens = 1 << 18;  // 12 MiB of slots.
  static constexpr int64_t kMostLongBytes = 8 << 20;

  TokenMap Borrow() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return {};
    TokenMap part = std::move(idle_.back());
    idle_.pop_back();
    return part;
  }

  const std::shared_ptr<TokenCounts> total_;
  std::mutex mutex_;
  std::vector<TokenMap> idle_;
};

// Returns a row for each text that is not null.
Column WithoutNulls(const Column& texts) {
  ColumnBuilder kept(texts.dtype(), 0);
  for (int64_t i = texts.start(0); i < texts.start(texts.size()); ++i) {
    if (texts.IsNullElement(i)) continue;
    kept.AddText(texts.element(i));
    kept.EndRows({});
  }
  return std::move(kept).Finish();
}

// Counts each row's tokens, and leaves only the row's number.
class CountOperation : public KernelOperation {
 public:
  explicit CountOperation(std::shared_ptr<Tally> tally) : tally_(std::move(tally)) {}

  std::string Identify() const override { return "count_tokens()"; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->schema = Schema();
    return {};
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    return ForEachChunk([tally = tally_](const Chunk& chunk, Rows* out) -> Status {
      for (size_t index = 0; index < chunk.columns.size(); ++index) {
        const Column& column = chunk.columns[index];
        int64_t row = 0;  // An empty list may come with any dtype.
        while (row < column.size() && (column.elements(row) == 0 || column.IsNull(row))) ++row;
        if (row == column.size()) continue;
        const Status countable = CheckCountable(chunk.names[index], column.dtype());
        if (!countable.ok()) return countable.At(NameRow(chunk, row));
        RT_TRY(tally->Count(column.nullable() ? WithoutNulls(column) : column));
      }
      out->Append(Chunk{{}, chunk.ids});
      return {};
    });
  }

 private:
  std::shared_ptr<Tally> tally_;
};

}  // namespace

Result<NodePtr> BuildVocabConsumer::Input() const {
  RT_ASSIGN(NodePtr input, RootWithoutHoles());
  if (input->properties().endless) {
    return Status::Invalid("an endless dataset has no counts: give repeat a count, or call take");
  }
  if (columns_) {
    RT_ASSIGN(input, Project(input, columns_->list()));
  }
  const Schema schema = input->properties().schema.value_or(Schema());
  for (size_t index = 0; index < schema.columns.size(); ++index) {
    const std::optional<ValueType>& type = schema.columns[index];
    if (type) RT_TRY(CheckCountable(schema.names[index], type->dtype));
  }
  return input;
}

Status BuildVocabConsumer::ValidateParams() const {
  RT_TRY(options_.Check());
  return Input().status();
}

Status BuildVocabConsumer::Count(const std::shared_ptr<TokenCounts>& counts,
                                 const Progress& progress) const {
  return Guarded([&]() -> Status {
    RT_ASSIGN(const NodePtr input, Input());
    const auto tally = std::make_shared<Tally>(counts);
    RT_TRY(Drain(input, std::make_shared<CountOperation>(tally),
                 [&](const Chunk& chunk) { return progress ? progress(chunk.size()) : Status(); }));
    return Tally::Finish(tally);
  });
}

Status BuildVocabConsumer::Start(VocabPtr* vocab, const Progress& progress) const {
  RT_TRY(ValidateParams());
  return Guarded([&]() -> Status {
    const auto counts = std::make_shared<TokenCounts>();
    bool any_rows = false;
    RT_TRY(Count(counts, [&](int64_t rows) {
      any_rows = true;
      return progress ? progress(rows) : Status();
    }));
    if (!any_rows)
      return Status::Invalid("the dataset has no rows: check ",
                             PythonOrShell("its files and filters", "the paths"));
    RT_ASSIGN(*vocab, Vocab::Choose(*counts, options_));
    return {};
  });
}

}  // namespace rowtree
