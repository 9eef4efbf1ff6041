#include "rowtree/formats/arrow/array_view.h"

#include <charconv>

#include "rowtree/data/convert.h"

namespace rowtree::arrow {
namespace {

// A little-endian integer in two's complement, over ten to the `scale`.
Status ConvertDecimal(std::string_view bytes, int scale, char* out) {
  constexpr int64_t kPastExact = 1'000'000'000'000'000;  // A float64 holds any 15 digits.
  const char sign = (bytes.back() & 0x80) == 0 ? '\0' : '\xff';
  __int128 digits = sign == '\0' ? 0 : -1;
  const std::string_view low = bytes.substr(0, sizeof digits);
  CopyBytes(low, reinterpret_cast<char*>(&digits));
  const bool whole = bytes.find_first_not_of(sign, low.size()) == std::string_view::npos &&
                     (digits < 0) == (sign != '\0');
  if (scale == 0) {
    Store(out, static_cast<int64_t>(digits));
    if (whole && digits == static_cast<int64_t>(digits)) return {};
    return Status::DataError(
        "the decimal does not fit in int64: read it as 'str' or as a float, with ",
        Argument{"types"});
  }
  for (; digits != 0 && digits % 10 == 0; digits /= 10) --scale;
  const std::string text = Cat(static_cast<int64_t>(digits), "e", -scale);
  double number = 0;
  if (!whole || digits >= kPastExact || digits <= -kPastExact ||
      std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) {
    return Status::DataError(
        "the decimal has more digits than float64 holds: read it as 'str', or ",
        "as a float to round it, with ", Argument{"types"});
  }
  Store(out, number);
  return {};
}

// Returns the decimal digits of such an integer.
std::string DigitsOf(std::string_view stored) {
  const bool negative = (stored.back() & 0x80) != 0;
  std::vector<uint8_t> bytes(stored.begin(), stored.end());
  for (size_t i = 0, carry = 1; negative && i < bytes.size(); ++i, carry >>= 8) {
    carry += static_cast<uint8_t>(~bytes[i]);
    bytes[i] = static_cast<uint8_t>(carry);
  }
  std::string digits;
  while (std::ranges::any_of(bytes, std::identity())) {
    unsigned rest = 0;
    for (size_t i = bytes.size(); i-- > 0; rest %= 10) {
      rest = (rest << 8) + bytes[i];
      bytes[i] = static_cast<uint8_t>(rest / 10);
    }
    digits += static_cast<char>('0' + rest);
  }
  if (negative) digits += '-';
  return {digits.rbegin(), digits.rend()};
}

// Returns whether the items of `entries`, each a key and then a value, repeat a key.
bool RepeatsKey(object::View entries) {
  std::vector<std::string_view> keys;
  for (auto item = entries.begin(); item != entries.end(); ++ ++item) {
    keys.push_back((*item).encoded());
  }
  std::ranges::sort(keys);
  return std::ranges::adjacent_find(keys) != keys.end();
}

}  // namespace

Result<int64_t> ArrayView::IndexAt(int64_t i) const {
  const int64_t width = ItemSize(layout_->dtype);
  uint64_t index = 0;
  std::memcpy(&index, buffer(1) + ((offset() + i) * width), width);
  if (std::cmp_less(index, array_->dictionary->length)) return static_cast<int64_t>(index);
  return Status::DataError("an index is outside its dictionary");
}

std::string_view ArrayView::BytesAt(int64_t i) const {
  if (kind() == Layout::Kind::kText) {
    return {buffer(2) + IntegerAt(i), buffer(2) + IntegerAt(i + 1)};
  }
  if (kind() != Layout::Kind::kTextViews) {
    const int64_t width =
        kind() == Layout::Kind::kNumbers ? ItemSize(layout_->dtype) : layout_->width;
    return {buffer(1) + ((offset() + i) * width), static_cast<size_t>(width)};
  }
  // A view is a length and then 12 bytes: the text, or else its start, its buffer and its offset.
  const char* const view = buffer(1) + ((offset() + i) * 16);
  const size_t size = Load<uint32_t>(view);
  if (size <= 12) return {view + 4, size};
  return {buffer(2 + Load<int32_t>(view + 8)) + Load<int32_t>(view + 12), size};
}

Status ArrayView::ReadText(int64_t i, std::string_view* text) const {
  *text = BytesAt(i);
  if (layout_->dtype != DType::kStr || FindInvalidUtf8(*text) == std::string_view::npos) return {};
  return Status::DataError(Quote(text->substr(0, 60)), " is not UTF-8: if it comes from a ",
                           "text file, pass that file's ", Argument{"encoding"});
}

Status ArrayView::ReadNumber(int64_t i, char* out) const {
  if (kind() == Layout::Kind::kDecimals) return ConvertDecimal(BytesAt(i), layout_->scale, out);
  if (kind() == Layout::Kind::kNumbers) {
    CopyBytes(BytesAt(i), out);
  } else if (kind() == Layout::Kind::kBits) {
    *out = BitAt(buffer(1), offset() + i) ? 1 : 0;
  } else if (IntegerAt(i) % layout_->divisor == 0) {
    Store(out, IntegerAt(i) / layout_->divisor);
  } else {
    return Status::DataError("the time is too fine for ", layout_->dtype, ": cast the column");
  }
  return {};
}

Status ArrayView::ReadScalar(int64_t i, object::Writer* out) const {
  const DType dtype = layout_->dtype;
  if (IsText(dtype)) {
    std::string_view text;
    RT_TRY(ReadText(i, &text));
    out->AddText(dtype == DType::kStr ? object::Kind::kStr : object::Kind::kBytes, text);
    return {};
  }
  std::array<char, sizeof(int64_t)> word = {};
  const std::string_view number(word.data(), ItemSize(dtype));
  if (Status status = ReadNumber(i, word.data()); !status.ok()) {
    if (dtype != DType::kInt64) return status;
    const std::string digits = DigitsOf(BytesAt(i));
    uint64_t natural = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), natural).ec == std::errc()) {
      out->AddUInt(natural);
    } else {
      out->AddText(object::Kind::kBigInt, digits);
    }
  } else if (IsTime(dtype)) {
    out->AddArray(dtype, {}, number);
  } else if (IsFloat(dtype)) {
    double wide = 0;
    RT_TRY(ConvertNumbers(dtype, number, DType::kFloat64, reinterpret_cast<char*>(&wide)));
    out->AddFloat(wide);
  } else if (dtype == DType::kBool) {
    out->AddBool(word[0] != 0);
  } else if (dtype >= DType::kUInt8) {
    out->AddUInt(Load<uint64_t>(word.data()));
  } else {
    const size_t unused_bits = 8 * (word.size() - number.size());
    out->AddInt((Load<int64_t>(word.data()) << unused_bits) >> unused_bits);
  }
  return {};
}

Status ArrayView::ReadStruct(int64_t i, object::Writer* out) const {
  const int64_t begun = out->Begin(object::Kind::kDict);
  for (size_t field = 0; field < layout_->children.size(); ++field) {
    out->AddText(object::Kind::kStr, layout_->children[field].name);
    RT_TRY(child(field).ReadObject(offset() + i, out));
  }
  out->End(begun);
  return {};
}

// A map that no dict can hold is a list of {"key": ..., "value": ...}.
Status ArrayView::ReadMap(int64_t i, object::Writer* out) const {
  const ArrayView entries = child();
  const Range range = ItemsAt(i);
  object::Writer dict;
  const int64_t dict_begun = dict.Begin(object::Kind::kDict);
  for (int64_t entry = range.first; entry < range.end; ++entry) {
    RT_TRY(entries.child(0).ReadObject(entries.offset() + entry, &dict));
    RT_TRY(entries.child(1).ReadObject(entries.offset() + entry, &dict));
  }
  dict.End(dict_begun);
  const object::View items(dict.encoded());
  if (layout_->is_dict() && !RepeatsKey(items)) {
    out->Add(items);
    return {};
  }
  const int64_t list_begun = out->Begin(object::Kind::kList);
  for (auto item = items.begin(); item != items.end();) {
    const int64_t begun = out->Begin(object::Kind::kDict);
    for (const std::string_view name : {"key", "value"}) {
      out->AddText(object::Kind::kStr, name);
      out->Add(*item);
      ++item;
    }
    out->End(begun);
  }
  out->End(list_begun);
  return {};
}

Status ArrayView::ReadFixedList(int64_t first, size_t axis, object::Writer* out) const {
  const ShapeView shape = layout_->shape;
  if (axis == shape.size()) return child().ReadObject(first, out);
  const int64_t stride =
      layout_->strides.empty() ? NumElements(shape.subspan(axis + 1)) : layout_->strides[axis];
  const int64_t begun = out->Begin(object::Kind::kList);
  for (int64_t i = 0; i < shape[axis]; ++i) {
    RT_TRY(ReadFixedList(first + (i * stride), axis + 1, out));
  }
  out->End(begun);
  return {};
}

Status ArrayView::ReadObject(int64_t i, object::Writer* out) const {
  if (IsNull(i)) {
    out->AddNull();
    return {};
  }
  if (kind() < Layout::Kind::kDictionary) return ReadScalar(i, out);
  if (kind() == Layout::Kind::kStruct) return ReadStruct(i, out);
  if (kind() == Layout::Kind::kMember) return child().ReadObject(offset() + i, out);
  if (kind() == Layout::Kind::kFixedList) return ReadFixedList(ItemsAt(i).first, 0, out);
  if (kind() == Layout::Kind::kDictionary) {
    RT_ASSIGN(const int64_t index, IndexAt(i));
    return child().ReadObject(index, out);
  }
  const ArrayView items = child();
  if (kind() == Layout::Kind::kMap && items.kind() == Layout::Kind::kStruct) return ReadMap(i, out);
  const int64_t begun = out->Begin(object::Kind::kList);
  for (auto [item, end] = ItemsAt(i); item < end; ++item) RT_TRY(items.ReadObject(item, out));
  out->End(begun);
  return {};
}

}  // namespace rowtree::arrow
