#include "rowtree/formats/arrow/scalars.h"

#include "rowtree/data/column_builder.h"

namespace rowtree::arrow {
namespace {

// Sets `flags[i]` to 1 wherever bit `first + i` equals `bit`.
void SpreadBits(const char* bits, int64_t first, bool bit, std::span<char> flags) {
  const int64_t count = std::ssize(flags);
  int64_t i = 0;
  const auto spread_until = [&](int64_t end) {
    for (; i < end; ++i) {
      if (ArrayView::BitAt(bits, first + i) == bit) flags[i] = 1;
    }
  };
  spread_until(std::min(count, -first & 7));
  for (; i + 8 <= count; i += 8) {
    constexpr uint64_t kOnes = 0x0101'0101'0101'0101;
    const uint64_t byte = static_cast<uint8_t>(bits[(first + i) / 8]) ^ (bit ? 0U : 0xffU);
    // Byte k keeps bit k, and the addition carries that into its top bit.
    const uint64_t tops = ((byte * kOnes) & 0x8040'2010'0804'0201) + (0x7f * kOnes);
    Store(&flags[i], Load<uint64_t>(&flags[i]) | ((tops >> 7) & kOnes));
  }
  spread_until(count);
}

Array<char> Zeros(int64_t size) {
  const Array<char> zeros(size);
  std::memset(zeros.data(), 0, size);
  return zeros;
}

Array<char> ShareOrCopy(const char* data, int64_t size, const std::shared_ptr<void>& owner) {
  if (!owner || size == 0) return Array<char>::CopyOf({data, static_cast<size_t>(size)});
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
  return {{owner, const_cast<char*>(data)}, size};
}

// Arrow leaves the number in a null's place undefined, and a column has `blank` there.
template <typename Word>
Array<char> WithBlanks(const char* numbers, const Array<char>& nulls, const char* blank,
                       const std::shared_ptr<void>& owner) {
  const auto word = Load<Word>(blank);
  const char* const flags = nulls.data();
  const int64_t count = nulls.size();
  const auto number = [=](int64_t i) { return Load<Word>(numbers + (i * sizeof word)); };
  const auto mask = [=](int64_t i) { return static_cast<Word>(-static_cast<Word>(flags[i])); };
  Word differs = owner ? 0 : 1;
  for (int64_t i = 0; differs == 0 && i < count;) {
    for (const int64_t end = std::min(count, i + 256); i < end; ++i) {
      differs |= (number(i) ^ word) & mask(i);
    }
  }
  if (differs == 0) return ShareOrCopy(numbers, count * sizeof word, owner);
  const Array<Word> copy(count);
  Word* const out = copy.data();
  for (int64_t i = 0; i < count; ++i) out[i] = number(i) ^ ((number(i) ^ word) & mask(i));
  return copy.AsBytes();
}

// Imports consecutive values.
class ScalarRun {
 public:
  ScalarRun(ArrayView array, DType dtype, Range range)
      : array_(array), dtype_(dtype), range_(range) {
    // A value is null also if a struct around it is.
    for (NoteNulls(); array_.kind() == Layout::Kind::kMember; NoteNulls()) {
      range_ = {range_.first + array_.offset(), range_.end + array_.offset()};
      array_ = array_.child();
    }
  }

  // Returns nullopt if the values must be read one by one.
  std::optional<Column> ReadAll(const std::shared_ptr<void>& owner) const {
    std::optional<Column> column;
    if (array_.kind() == Layout::Kind::kNumbers) column = Numbers(owner);
    if (array_.kind() == Layout::Kind::kBits) column = Bools();
    if (array_.kind() == Layout::Kind::kText) column = Texts(owner);
    if (column && !array_.layout().null_is_nat) column->SetNulls(nulls_);
    return column;
  }

  Status AddEach(ColumnBuilder* out) const {
    for (int64_t i = 0; i < range_.size(); ++i) {
      if (nulls_.size() > 0 && nulls_[i] != 0) {
        AddNull(array_, out);
      } else {
        RT_TRY(Add(array_, range_.first + i, out));
      }
      out->EndRows({});
    }
    return {};
  }

 private:
  void NoteNulls() {
    if (array_.validity() == nullptr) return;
    if (nulls_.size() == 0) nulls_ = Zeros(range_.size());
    SpreadBits(array_.validity(), array_.offset() + range_.first, false, nulls_);
    if (std::memchr(nulls_.data(), 1, nulls_.size()) == nullptr) nulls_ = {};
  }

  Column Numbers(const std::shared_ptr<void>& owner) const {
    const int64_t size = ItemSize(dtype_);
    const char* const numbers = array_.buffer(1) + ((array_.offset() + range_.first) * size);
    if (nulls_.size() == 0) {
      return {dtype_, range_.size(), {}, ShareOrCopy(numbers, range_.size() * size, owner)};
    }
    ColumnBuilder null(dtype_, 0);
    null.AddNullRow();
    const Column blank = std::move(null).Finish();
    const auto with_blanks = size == 8   ? WithBlanks<uint64_t>
                             : size == 4 ? WithBlanks<uint32_t>
                             : size == 2 ? WithBlanks<uint16_t>
                                         : WithBlanks<uint8_t>;
    return {dtype_, range_.size(), {}, with_blanks(numbers, nulls_, blank.data(), owner)};
  }

  Column Bools() const {
    const Array<char> bools = Zeros(range_.size());
    SpreadBits(array_.buffer(1), array_.offset() + range_.first, true, bools);
    for (int64_t i = 0; i < nulls_.size(); ++i) bools[i] = bools[i] > nulls_[i] ? 1 : 0;
    return {dtype_, range_.size(), {}, bools};
  }

  std::optional<Column> Texts(const std::shared_ptr<void>& owner) const {
    const int64_t count = range_.size();
    const int64_t base = array_.IntegerAt(range_.first);
    const Array<int64_t> starts(count + 1);
    for (int64_t i = 0; i <= count; ++i) starts[i] = array_.IntegerAt(range_.first + i) - base;
    if (!std::ranges::is_sorted(starts)) return std::nullopt;
    int64_t null_bytes = 0;
    for (int64_t i = 0; i < nulls_.size(); ++i)
      null_bytes += nulls_[i] * (starts[i + 1] - starts[i]);
    if (null_bytes > 0) return std::nullopt;

    const Array<char> text = ShareOrCopy(array_.buffer(2) + base, starts[count], owner);
    // Valid text is cut into valid texts, unless a cut is within a character.
    const auto cuts = [&](int64_t at) { return at < text.size() && (text[at] & 0xc0) == 0x80; };
    if (dtype_ == DType::kStr &&
        (FindInvalidUtf8({text.begin(), text.end()}) != std::string_view::npos ||
         std::ranges::any_of(starts, cuts))) {
      return std::nullopt;
    }
    return Column(dtype_, text, starts);
  }

  static void AddNull(ArrayView array, ColumnBuilder* out) {
    if (array.layout().decoded().null_is_nat) return Store(out->AddNumbers(1), kNotATime);
    out->AddNull();
  }

  static Status Add(ArrayView array, int64_t i, ColumnBuilder* out) {
    if (array.IsNull(i)) {
      AddNull(array, out);
      return {};
    }
    if (array.kind() == Layout::Kind::kDictionary) {
      RT_ASSIGN(const int64_t index, array.IndexAt(i));
      return Add(array.child(), index, out);
    }
    if (!IsText(out->dtype())) return array.ReadNumber(i, out->AddNumbers(1));
    std::string_view text;
    RT_TRY(array.ReadText(i, &text));
    out->AddText(text);
    return {};
  }

  ArrayView array_;
  DType dtype_;
  Range range_;
  Array<char> nulls_;  // A flag for each value. It is empty if none would be set.
};

}  // namespace

Status ImportScalars(ArrayView array, DType dtype, std::span<const Range> ranges,
                     const std::shared_ptr<void>& owner, Column* out) {
  ColumnBuilder builder(dtype, 0);
  Status status;
  for (size_t i = 0; i < ranges.size() && status.ok(); ++i) {
    const ScalarRun run(array, dtype, ranges[i]);
    std::optional<Column> all = run.ReadAll(owner);
    if (!all) {
      status = run.AddEach(&builder);
    } else if (ranges.size() > 1) {
      builder.AddRows(*all, 0, all->size());
    } else {
      *out = std::move(*all);
      return {};
    }
  }
  *out = std::move(builder).Finish();
  return status;
}

}  // namespace rowtree::arrow
