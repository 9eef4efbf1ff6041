#include "rowtree/formats/text/csv_cell.h"

#include <algorithm>
#include <limits>

#include "rowtree/base/bytes.h"
#include "rowtree/data/convert.h"
#include "rowtree/formats/text/number_text.h"
#include "rowtree/formats/text/time_text.h"
#include "rowtree/formats/text_column.h"

namespace rowtree {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kPhoneDigits = 7;  // After a plus sign, this many are a telephone number.

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

std::string_view Trimmed(std::string_view cell) {
  while (cell.starts_with(' ') || cell.starts_with('\t')) cell.remove_prefix(1);
  while (cell.ends_with(' ') || cell.ends_with('\t')) cell.remove_suffix(1);
  return cell;
}

// Rewrites 1.234,5 or 1,234.5 as 1234.5. Fails unless the groups are of three digits.
bool Ungroup(std::string_view text, char decimal, std::string* plain) {
  const char group = decimal == ',' ? '.' : ',';
  const std::string_view whole = text.substr(0, text.find(decimal));
  if (text.find(group, whole.size()) != kNone) return false;
  if (whole.find(group) != kNone) {
    const std::string_view digits = whole.substr(whole.starts_with('-') ? 1 : 0);
    if (digits[0] == '0' || digits[0] == group) return false;
    for (size_t i = 0; i < digits.size(); ++i) {
      if ((digits.size() - i) % 4 == 0 ? digits[i] != group : !IsDigit(digits[i])) return false;
    }
  }
  *plain = text;
  std::erase(*plain, group);
  std::ranges::replace(*plain, decimal, '.');
  return true;
}

bool ParseFlag(std::string_view text, bool stated, char* out) {
  *out = text == "true" || text == "True" || text == "TRUE" || (stated && text == "1") ? 1 : 0;
  return *out != 0 || text == "false" || text == "False" || text == "FALSE" ||
         (stated && text == "0");
}

template <typename T>
bool ParseAs(std::string_view text, DType parsed, DType to, char* out) {
  T number{};
  if (ParseNumber(text, &number) != std::errc()) return false;
  if (parsed != to) {
    return ConvertNumbers(parsed, {reinterpret_cast<char*>(&number), sizeof number}, to, out).ok();
  }
  Store(out, number);
  return true;
}

// Whether `text` is an integer that float64 would round.
bool IsLongInteger(std::string_view text) {
  constexpr uint64_t kMostExact = uint64_t{1} << 53;
  if (text.size() < 16) return false;
  if (text.starts_with('-')) text.remove_prefix(1);
  uint64_t number = 0;
  return std::ranges::all_of(text, IsDigit) &&
         (ParseNumber(text, &number) != std::errc() || number > kMostExact);
}

// Whether a number would lose a leading zero of `text`, or round it.
bool GuessWouldChange(std::string_view text, bool as_float) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  return (digits.size() > 1 && digits[0] == '0' && IsDigit(digits[1])) ||
         (as_float && IsLongInteger(text));
}

bool TryCell(std::string_view cell, const CellForm& form, char* out) {
  std::string_view text = Trimmed(cell);
  if (form.dtype == DType::kBool) return ParseFlag(text, form.stated, out);
  if (IsTime(form.dtype)) {
    const std::optional<int64_t> time = ParseTime(text, form.dtype);
    if (time) Store(out, *time);
    return time.has_value();
  }
  if (RemovePlus(&text) && !form.stated && text.size() >= kPhoneDigits &&
      std::ranges::all_of(text, IsDigit)) {
    return false;
  }
  std::string plain;
  if (form.decimal == ',' || (form.stated && text.find(',') != kNone)) {
    if (!Ungroup(text, form.decimal, &plain)) return false;
    text = plain;
  }
  if (!form.stated && GuessWouldChange(text, IsFloat(form.dtype))) return false;
  const DType to = form.dtype;
  // Rounding twice, by way of float64, could give another float32.
  if (to == DType::kFloat32 && ParseAs<float>(text, to, to, out)) return true;
  if (IsFloat(to)) return ParseAs<double>(text, DType::kFloat64, to, out);
  // pandas writes 3.0 in a column of integers that has a null.
  if (form.stated && text.ends_with(".0")) text.remove_suffix(2);
  if (to == DType::kUInt64) return ParseAs<uint64_t>(text, to, to, out);
  return ParseAs<int64_t>(text, DType::kInt64, to, out);
}

bool Fits(std::string_view cell, const CellForm& form) {
  std::array<char, sizeof(double)> ignored{};
  return TryCell(cell, form, ignored.data());
}

// Returns the dtype to state for a column that `cell` does not fit. It holds the other cells too.
DType WiderDType(std::string_view cell, const CellForm& form) {
  if (form.dtype == DType::kBool || form.dtype == DType::kUInt64) return DType::kStr;
  if (IsInteger(form.dtype) && Fits(cell, {DType::kInt64, form.decimal})) return DType::kInt64;
  return Fits(cell, {DType::kFloat64, form.decimal}) ? DType::kFloat64 : DType::kStr;
}

// Each of these two parses the commonest cells as TryCell would, and leaves it the others.

// An empty cell gives 0, so that no branch depends on it.
template <std::integral T>
bool TryQuickly(std::string_view cell, const CellForm& form, T* out) {
  const size_t sign = cell.size() > 1 && cell[0] == '-' ? 1 : 0;
  const char* const first = cell.data() + sign;
  const size_t length = cell.size() - sign;
  if (length > 8) return false;
  const size_t half_shift = 32 - (4 * length);  // One shift cannot be by all 64 bits.
  const uint64_t digits = (Load<uint64_t>(first) ^ kZeroDigits) << half_shift << half_shift;
  const auto magnitude = static_cast<int64_t>(JoinDigits(digits));
  const int64_t value = sign != 0 ? -magnitude : magnitude;
  *out = static_cast<T>(value);
  const bool is_number = FindNonDigits(digits) == 0;
  const bool fits = std::in_range<T>(value);
  return is_number & fits & (form.stated | (length < 2) | (*first != '0'));
}

template <std::floating_point T>
bool TryQuickly(std::string_view cell, const CellForm& form, T* out) {
  if (cell.empty()) *out = std::numeric_limits<T>::quiet_NaN();
  return cell.empty() || (form.decimal == '.' && (form.stated || !GuessWouldChange(cell, true)) &&
                          ParseNumber(cell, out) == std::errc());
}

}  // namespace

bool IsNullCell(std::string_view cell) {
  static constexpr std::array<std::string_view, 9> kNulls = {"NA",   "N/A",  "n/a",  "#N/A", "null",
                                                             "NULL", "Null", "None", "\\N"};
  cell = Trimmed(cell);
  return cell.empty() ||
         (cell[0] != '-' && !IsDigit(cell[0]) && std::ranges::find(kNulls, cell) != kNulls.end());
}

bool IsNumberCell(std::string_view cell) {
  return Fits(cell, {DType::kFloat64, '.', true}) || Fits(cell, {DType::kFloat64, ',', true});
}

Status ParseCell(std::string_view cell, const CellForm& form, std::string_view column, char* out) {
  if (TryCell(cell, form, out)) return {};
  const Message what(Quote(cell.substr(0, 60)), " is not ", form.dtype);
  if (IsTime(form.dtype)) {
    return Status::DataError(what, " in ISO 8601 without a zone: pass ",
                             Argument{"types", "'str'", Cat(column)},
                             PythonOrShell(", and parse it in a map", ""));
  }
  const DType wider = WiderDType(cell, form);
  const char* const other = form.decimal == ',' ? "." : ",";
  const bool other_mark =
      !Fits(cell, {DType::kFloat64, form.decimal}) && Fits(cell, {DType::kFloat64, *other});
  return Status::DataError(
      what, form.stated ? "" : ", as the first rows are", ": pass ",
      Argument{"types", Quote(ToText(wider)), Cat(column)},
      other_mark ? Cat(", or 'float64' with ", Argument{"decimal", Quote(other)}) : "");
}

DType GuessDType(std::span<const std::string_view> cells, char decimal) {
  if (std::ranges::all_of(cells, IsNullCell)) return DType::kStr;
  for (const DType dtype : {DType::kBool, DType::kInt64, DType::kFloat64}) {
    const auto fits = [&](std::string_view cell) {
      return IsNullCell(cell) || Fits(cell, {dtype, decimal});
    };
    if (std::ranges::all_of(cells, fits)) return dtype;
  }
  return DType::kStr;
}

CsvDecoder::CsvDecoder(std::string_view name, CellForm form, bool empty_is_null, int64_t rows)
    : name_(name), form_(form), empty_is_null_(empty_is_null) {
  if (IsText(form.dtype)) {
    text_starts_ = Array<int64_t>(rows + 1);
    text_starts_[0] = 0;
  } else {
    numbers_ = Array<char>(rows * ItemSize(form.dtype));
  }
  if (!IsText(form.dtype) || empty_is_null) nulls_ = Array<char>(rows);
}

template <typename T>
Status CsvDecoder::AddNumbers(std::span<const std::string_view> cells) {
  const CellForm form = form_;
  auto* const numbers = reinterpret_cast<T*>(numbers_.data());
  char* const nulls = nulls_.data();
  int64_t row = size_;
  for (const std::string_view cell : cells) {
    nulls[row] = cell.empty();
    if (!TryQuickly(cell, form, &numbers[row])) [[unlikely]] {
      size_ = row;
      RT_TRY(AddAny(cell));
    }
    ++row;
  }
  size_ = row;
  return {};
}

Status CsvDecoder::Add(std::span<const std::string_view> cells, char decimal) {
  form_.decimal = decimal;
  if (IsText(form_.dtype)) return AddTexts(cells);
  return VisitNumber(form_.dtype, [&]<typename T>(T) -> Status {
    if constexpr (!std::is_same_v<T, bool>) {
      if (!IsTime(form_.dtype) && form_.dtype != DType::kFloat16) return AddNumbers<T>(cells);
    }
    for (const std::string_view cell : cells) RT_TRY(AddAny(cell));
    return {};
  });
}

Status CsvDecoder::AddTexts(std::span<const std::string_view> cells) {
  constexpr int64_t kShort = 16;
  const int64_t first = text_.size();
  int64_t end = first;
  int64_t* ends = &text_starts_[size_ + 1];
  for (const std::string_view cell : cells) *ends++ = end += std::ssize(cell);
  char* to = text_.Peek(end - first + kShort);
  for (const std::string_view cell : cells) {
    if (cell.size() <= kShort) {
      std::memcpy(to, cell.data(), kShort);
    } else {
      std::memcpy(to, cell.data(), cell.size());
    }
    to += cell.size();
  }
  const std::string_view copy(text_.Extend(end - first), end - first);
  for (size_t i = 0; empty_is_null_ && i < cells.size(); ++i) nulls_[size_ + i] = cells[i].empty();

  const auto is_valid = [](std::string_view cell) { return FindInvalidUtf8(cell) == kNone; };
  const bool all_valid = form_.dtype == DType::kBytes || IsAscii(copy);
  const auto bad = all_valid ? cells.end() : std::ranges::find_if_not(cells, is_valid);
  size_ += bad - cells.begin();
  if (bad == cells.end()) return {};
  return Status::DataError("the cell is not UTF-8", DescribeInvalidByte(*bad),
                           ": pass the file's encoding, such as ", Argument{"encoding", "'cp1252'"},
                           ", or ", Argument{"types", "'bytes'", Cat(name_)});
}

Status CsvDecoder::AddAny(std::string_view cell) {
  const DType dtype = form_.dtype;
  char* const out = &numbers_[size_ * ItemSize(dtype)];
  const bool is_null = IsNullCell(cell) || (IsTime(dtype) && cell == "NaT");
  if (!is_null || IsFloat(dtype)) {
    RT_TRY(ParseCell(is_null ? "nan" : cell, form_, name_, out));
  } else if (IsTime(dtype)) {
    Store(out, kNotATime);
  } else {
    std::fill_n(out, ItemSize(dtype), 0);
  }
  nulls_[size_++] = is_null;
  return {};
}

Column CsvDecoder::Finish() && {
  Column column = IsText(form_.dtype) ? Column(form_.dtype, std::move(text_).Finish(),
                                               text_starts_.Slice(0, size_ + 1))
                                      : Column(form_.dtype, size_, {}, numbers_);
  if (nulls_.size() > 0 && std::memchr(nulls_.data(), 1, size_) != nullptr) {
    column.SetNulls(nulls_.Slice(0, size_));
  }
  return column;
}

}  // namespace rowtree
