#include "rowtree/sources/tokens/token_source.h"

#include "rowtree/engine/execution/block_readers.h"
#include "rowtree/engine/optimizer/row_numbers.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/sources/tokens/token_column.h"

namespace rowtree::tokens {
namespace {

// What a source shares with its readers.
struct TokenInput {
  std::shared_ptr<const TokenSet> set;
  Names wanted;
  OnError on_error;
};

// Downloads a run of one file's rows: first their part of the index, and then their tokens.
class RunReader : public RowReader {
 public:
  RunReader(TokenInput input, RowId first, int64_t rows)
      : input_(std::move(input)), next_(first), end_(first.row + rows) {}

  Status Next(int64_t max_rows, Rows* out) override {
    const int64_t left = end_ - next_.row;
    if (left == 0) return {};
    const auto [file, first] = input_.set->Find(next_.row);
    if (!bytes_.data) RT_TRY(Download(*file, first, first + left));
    const Array<RowId> ids = ConsecutiveIds(next_, std::min(max_rows, left));
    next_.row += ids.size();
    TokenFetch fetch(input_.set);
    fetch.Use(file, bytes_);
    return std::move(fetch).Run(ids, input_.wanted, input_.on_error, out);
  }

 private:
  Status Download(const TokenFile& file, int64_t first, int64_t end) {
    Excerpts excerpts;
    if (file.index()) {
      excerpts.Add(file.index(), file.IndexRanges(first, end));
      RT_ASSIGN(bytes_.index, excerpts.Take());
    }
    std::vector<Excerpts::Range> ranges;
    for (int64_t row = first; row < end; ++row) {
      // A bad row fails in its turn.
      if (const auto range = file.Find(bytes_.index_bytes(), row); range.ok()) {
        ranges.push_back(*range);
      }
    }
    excerpts.Add(file.data(), std::move(ranges));
    RT_ASSIGN(bytes_.data, excerpts.Take());
    return {};
  }

  TokenInput input_;
  RowId next_;
  int64_t end_;
  TokenBytes bytes_;
};

// A file is cut into runs of equally many rows, so that listing them reads no index.
class TokenBlocks : public Blocks {
 public:
  explicit TokenBlocks(TokenInput input) : input_(std::move(input)) {}

  Result<std::span<const Block>> List() const override {
    constexpr int64_t kBlockBytes = 2 << 20;
    if (const std::vector<Block>* known = list_.Get()) return std::span(*known);
    std::vector<Block> list;
    for (const TokenFile& file : input_.set->files()) {
      if (file.rows() == 0) continue;
      const int64_t row_bytes = std::max<int64_t>(file.data()->size() / file.rows(), 1);
      const int64_t step = DivideUp(kBlockBytes, row_bytes);
      for (int64_t row = 0; row < file.rows(); row += step) {
        const int64_t rows = std::min(step, file.rows() - row);
        const int64_t decoded = DivideUp(4 * row_bytes, ItemSize(file.dtype())) * rows;
        list.push_back({file.data(), row * row_bytes, rows * row_bytes, decoded, rows});
      }
    }
    return std::span(*list_.Set(std::move(list)));
  }

  Result<BlockReaderPtr> Open(size_t block, RowId first, Purpose /*purpose*/) const override {
    RT_ASSIGN(const std::span<const Block> list, List());
    return ReadEvenRows(std::make_unique<RunReader>(input_, first, list[block].rows.value_or(0)),
                        list[block]);
  }

  bool held_whole() const override { return true; }

 private:
  TokenInput input_;
  Memo<std::vector<Block>> list_;
};

class TokenSource : public ReaderOperation,
                    public Source,
                    public Fetchable,
                    public Prunable,
                    public Expandable,
                    public StoresLengths,
                    public BlockSource {
 public:
  explicit TokenSource(TokenInput input)
      : input_(std::move(input)),
        blocks_(std::make_shared<TokenBlocks>(input_)),
        remote_(AnyRemote(set().AllFiles())) {}

  std::string Identify() const override { return Cat("read_tokens(...", Options(), ")"); }
  std::string Describe() const override {
    Files files = set().AllFiles();
    files.resize(set().files().size());
    return Cat("read_tokens(", FilesText(files), Options(), ")");
  }
  Traits traits() const override {
    return {.skips = !!input_.on_error, .seek = Traits::Seek::kCustom};
  }
  Result<Origin> origin() const override { return Origin{set().AllFiles()}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    const Layout& layout = set().layout();
    const int64_t length = layout.drop_remainder ? layout.length.value_or(kVaries) : kVaries;
    out->schema = UntypedSchema(input_.wanted);
    std::ranges::fill(out->schema->columns, ValueType{DType::kInt32, {length}});
    out->access = remote_ ? Access::kStreamed : Access::kIndexed;
    if (set().files().size() <= kMostFilesOfColumn) out->stored_lengths = input_.wanted.list();
    return {};
  }

  Result<int64_t> Count(const NodePtr& /*node*/, const Counting& /*counting*/) const override {
    return set().rows();
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    if (wanted == input_.wanted) return Pruning{};
    const auto pruned = std::make_shared<TokenSource>(*this);
    pruned->input_.wanted = wanted;
    pruned->blocks_ = std::make_shared<TokenBlocks>(pruned->input_);
    return Pruning{.replacement = pruned};
  }

  Result<NodePtr> Expand(const NodePtr& node) const override {
    return remote_ ? node : FetchAll(node);
  }

  Result<ReaderPtr> Open(const NodePtr& /*node*/, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    return ReadInOrder(blocks_, context, epoch_key, first);
  }

  BlocksPtr blocks() const override { return blocks_; }

  Result<Fetcher> OpenFetcher(const NodePtr& /*node*/) const override {
    return [input = input_](std::span<const RowId> positions, Rows* out) {
      return TokenFetch(input.set).Run(positions, input.wanted, input.on_error, out);
    };
  }

  Result<StoredColumnPtr> OpenColumn(const std::string& /*name*/) const override {
    return OpenTokenColumn(input_.set);
  }

 private:
  const TokenSet& set() const { return *input_.set; }

  // The dtype decides the rows of a flat file, and so a state must hold it.
  std::string Options() const {
    const Layout& layout = set().layout();
    if (!layout.length && !layout.eos) return "";
    return Cat(", dtype=", Quote(ToText(set().files()[0].dtype())),
               layout.length ? Cat(", length=", *layout.length) : Cat(", eos=", *layout.eos),
               layout.drop_remainder ? ", drop_remainder=True" : "");
  }

  TokenInput input_;
  BlocksPtr blocks_;
  bool remote_;
};

Status CheckLayout(const Layout& layout) {
  if (layout.dtype && !IsInteger(*layout.dtype)) {
    return Status::Invalid("tokens are integers, so the dtype cannot be ", *layout.dtype);
  }
  if (layout.length && layout.eos) {
    return Status::Invalid("length and eos each cut the rows, so pass only one. To get equal rows ",
                           "of documents, pass eos and call pack");
  }
  if (layout.drop_remainder && !layout.length) {
    return Status::Invalid("drop_remainder needs a length");
  }
  if (layout.length && (*layout.length < 1 || *layout.length > kMostTokensInRow)) {
    return Status::Invalid("the length must be from 1 to ", kMostTokensInRow, ", not ",
                           *layout.length);
  }
  return {};
}

}  // namespace
}  // namespace rowtree::tokens

namespace rowtree {

Result<NodePtr> ReadTokens(const Files& files, const Files& indexes, const tokens::Layout& layout,
                           const OnError& on_error) {
  RT_TRY(tokens::CheckLayout(layout).InStep("read_tokens"));
  RT_ASSIGN(auto opened, tokens::TokenFile::OpenAll(files, indexes, layout));
  RT_ASSIGN(Names names, Names::Make({"input_ids"}));
  auto set = std::make_shared<const tokens::TokenSet>(std::move(opened), layout);
  return MakeNode<tokens::TokenSource>({}, tokens::TokenInput{std::move(set), names, on_error});
}

}  // namespace rowtree
