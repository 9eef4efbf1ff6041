// Lookup and Ngram, which work on tokens.
#include "rowtree/transforms/text/text.h"

#include "rowtree/base/crc32c.h"
#include "rowtree/transforms/rebuild.h"

namespace rowtree::transforms {
namespace {

Status CheckStr(DType dtype) {
  if (dtype == DType::kStr) return {};
  return Status::Unsupported(
      "it takes str, not ", dtype, ": ",
      dtype == DType::kBytes
          ? PythonOrShell("map rt.transforms.Cast('str') first", "give it the --type str")
          : "name a column of text");
}

class LookupTransform : public Transform {
 public:
  LookupTransform(VocabPtr vocab, int32_t unknown) : vocab_(std::move(vocab)), unknown_(unknown) {}

  std::string Describe() const override { return Text(""); }

  // Counts decide no id.
  std::string Identify() const override {
    uint64_t checksum = 0;
    for (const std::string& token : vocab_->tokens()) checksum = DeriveKey(checksum, Crc32c(token));
    return Text(Cat(", checksum ", checksum >> 32));
  }
  bool elementwise() const override { return true; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckStr(input.dtype));
    return ValueType{DType::kInt32, input.shape};
  }

  Status Apply(const Column& input, const Draws& /*draws*/, Column* out) const override {
    const Status usable = CheckStr(input.dtype());
    const int64_t first = input.start(0);
    const Array<int32_t> ids(usable.ok() ? input.elements(0, input.size()) : 0);
    if (usable.ok()) vocab_->ids().Find(input, first, ids);
    std::ranges::replace(ids, Vocab::kAbsent, unknown_);
    const int64_t missing = first + (std::ranges::find(ids, Vocab::kAbsent) - ids.begin());

    const auto plan = [](ShapeView from, Shape* to) {
      to->assign(from.begin(), from.end());
      return Status();
    };
    const auto fill = [&](int64_t row, ShapeView /*shape*/, ColumnBuilder* builder) -> Status {
      const int64_t count = input.elements(row);
      if (count == 0) return {};  // An empty list may come with any dtype.
      RT_TRY(usable);
      if (missing < input.start(row + 1)) {
        return Status::Invalid("the token ", QuoteToken(input.element(missing)),
                               " is not in the vocabulary: pass unknown= to Lookup");
      }
      std::memcpy(builder->AddNumbers(count), &ids[input.start(row) - first],
                  count * sizeof(int32_t));
      return {};
    };
    return Rebuild(input, ColumnBuilder(DType::kInt32, input.rank()), plan, fill, out);
  }

 private:
  std::string Text(std::string_view detail) const {
    return Cat("Lookup(<Vocab of ", vocab_->size(), " tokens", detail, ">",
               unknown_ == Vocab::kAbsent ? "" : ", " + QuoteToken(vocab_->tokens()[unknown_]),
               ")");
  }

  VocabPtr vocab_;
  int32_t unknown_;
};

class NgramTransform : public Transform {
 public:
  NgramTransform(std::vector<int64_t> sizes, NgramPad left, NgramPad right, std::string separator)
      : sizes_(std::move(sizes)),
        left_(std::move(left)),
        right_(std::move(right)),
        separator_(std::move(separator)) {}

  std::string Identify() const override {
    const auto pad = [](std::string_view name, const NgramPad& end) {
      return end.width == 0 ? "" : Cat(", ", name, "=(", Quote(end.token), ", ", end.width, ")");
    };
    return Cat("Ngram(", sizes_.size() == 1 ? ToText(sizes_[0]) : ShapeText(sizes_),
               pad("left_pad", left_), pad("right_pad", right_),
               separator_ == " " ? "" : ", separator=" + Quote(separator_), ")");
  }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckStr(input.dtype));
    ValueType type{DType::kStr, {}};
    RT_TRY(OutputShape(input.shape, &type.shape));
    return type;
  }

  Status Apply(const Column& input, const Draws& /*draws*/, Column* out) const override {
    std::string gram;
    const auto plan = [&](ShapeView from, Shape* to) { return OutputShape(from, to); };
    const auto fill = [&](int64_t row, ShapeView /*shape*/, ColumnBuilder* builder) -> Status {
      const int64_t length = input.elements(row);
      if (length > 0) RT_TRY(CheckStr(input.dtype()));
      const auto token = [&](int64_t i) -> std::string_view {
        if (i < 0) return left_.token;
        return i < length ? input.element(input.start(row) + i) : right_.token;
      };
      for (const int64_t n : sizes_) {
        const int64_t first = -Width(left_, n);
        for (int64_t start = first; start < first + CountOf(n, length); ++start) {
          gram = token(start);
          for (int64_t i = 1; i < n; ++i) gram.append(separator_).append(token(start + i));
          builder->AddText(gram);
        }
      }
      return {};
    };
    return Rebuild(input, ColumnBuilder(DType::kStr, 1), plan, fill, out);
  }

 private:
  static int64_t Width(const NgramPad& pad, int64_t n) { return std::min(pad.width, n - 1); }

  int64_t CountOf(int64_t n, int64_t length) const {
    return std::max<int64_t>(Width(left_, n) + length + Width(right_, n) - n + 1, 0);
  }

  Status OutputShape(ShapeView tokens, Shape* shape) const {
    if (tokens.size() != 1) {
      return Status::Invalid("it takes one list of tokens, not the shape ", ShapeText(tokens),
                             ": tokenize first, and batch later");
    }
    int64_t count = 0;
    for (const int64_t n : sizes_) count += CountOf(n, tokens[0]);
    *shape = {tokens[0] == kVaries ? kVaries : count};
    return {};
  }

  std::vector<int64_t> sizes_;
  NgramPad left_;
  NgramPad right_;
  std::string separator_;
};

}  // namespace

Status CheckOneStr(DType dtype, size_t rank) {
  RT_TRY(CheckStr(dtype));
  if (rank == 0) return {};
  return Status::Invalid("it takes one text, not an array of rank ", rank,
                         ": tokenize before you batch");
}

Result<TransformPtr> Lookup(VocabPtr vocab, std::optional<std::string> unknown) {
  const int64_t id = unknown ? vocab->ids().Find(*unknown) : Vocab::kAbsent;
  if (unknown && id == Vocab::kAbsent) {
    return Status::Invalid("the unknown token ", QuoteToken(*unknown),
                           " is not in the vocabulary: add it with special_tokens");
  }
  return std::make_shared<LookupTransform>(std::move(vocab), static_cast<int32_t>(id));
}

Result<TransformPtr> Ngram(std::vector<int64_t> sizes, NgramPad left, NgramPad right,
                           std::string separator) {
  if (sizes.empty()) return Status::Invalid("n must hold at least one size, not []");
  for (const int64_t n : sizes) {
    if (n < 1 || n > kMaxNgram) return Status::Invalid("n must be 1 to ", kMaxNgram, ", not ", n);
  }
  if (const int64_t width = std::min(left.width, right.width); width < 0) {
    return Status::Invalid("the width of a pad must be at least 0, not ", width);
  }
  return std::make_shared<NgramTransform>(std::move(sizes), std::move(left), std::move(right),
                                          std::move(separator));
}

}  // namespace rowtree::transforms
