#include "rowtree/formats/text/number_text.h"

#include <strings.h>

#include <algorithm>
#include <clocale>
#include <cmath>
#include <vector>

#include "rowtree/base/bytes.h"
#include "rowtree/data/convert.h"

namespace rowtree {
namespace {

Status Refuse(std::string_view item, const auto&... why) {
  constexpr size_t kMostShown = 40;
  return Status::Invalid(Quote(item.substr(0, kMostShown)), item.size() > kMostShown ? "..." : "",
                         why...);
}

template <typename T>
Status ParseItem(std::string_view item, DType dtype, T* value) {
  std::string_view number = item;
  RemovePlus(&number);
  const std::errc error = ParseNumber(number, value);
  if (error == std::errc::invalid_argument) {
    return Refuse(item, " is not a value of ", dtype, ": correct the cell or its type");
  }
  if (error == std::errc()) return {};
  if constexpr (std::is_floating_point_v<T>) {
    // from_chars does not say whether it was too large or too small.
    static locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    *value = static_cast<T>(strtod_l(std::string(item).c_str(), nullptr, plain));
    if (!std::isinf(*value)) return {};
  }
  return Refuse(item, " does not fit in ", dtype, ": use a wider dtype");
}

// Takes items of one to seven digits and their commas, eight bytes at a time, for as long as there
// are such. Token ids and masks are hardly anything else.
template <typename T>
const char* ParseShortIntegers(const char* at, const char* end, T** out) {
  constexpr uint64_t kFourDigitItems = 0x2c302c302c302c30;
  T* to = *out;
  while (end - at >= 8) {
    const auto bytes = Load<uint64_t>(at);
    if (const uint64_t four = bytes ^ kFourDigitItems;
        ((four | (four + 0x0006000600060006)) & 0xfff0fff0fff0fff0) == 0) {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) *to++ = static_cast<T>((four >> (16 * i)) & 0xf);
      at += 8;
      continue;
    }
    const uint64_t digits = bytes ^ kZeroDigits;
    const int length = std::countr_zero(FindNonDigits(digits)) / 8;
    if (length == 0 || length == 8 || at[length] != ',') break;
    const uint64_t value = JoinDigits(digits << (64 - (8 * length)));
    if (!std::in_range<T>(value)) break;
    *to++ = static_cast<T>(value);
    at += length + 1;
  }
  // Padding and masks end a list with single digits, in fewer than eight bytes.
  for (; at < end && *at >= '0' && *at <= '9' && (at + 1 == end || at[1] == ',');
       at = std::min(at + 1, end - 1) + 1) {
    *to++ = static_cast<T>(*at - '0');
  }
  *out = to;
  return at;
}

template <typename T>
Result<int64_t> ParseList(std::string_view text, DType dtype, T* const out, bool* gaps) {
  const char* at = text.data();
  const char* const end = at + text.size();
  T* to = out;
  while (at < end) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      if (at = ParseShortIntegers(at, end, &to); at == end) break;
    }
    auto [stop, error] = FromChars(at, end, to);
    if (error == std::errc() && (stop == end || *stop == ',')) [[likely]] {
      ++to;
    } else {
      stop = std::find(at, end, ',');
      const std::string_view item = TrimSpaces({at, stop});
      if (!item.empty()) {
        RT_TRY(ParseItem(item, dtype, to++));
      } else if (stop != end && gaps != nullptr) {
        *gaps = true;
      }
    }
    at = stop == end ? end : stop + 1;
  }
  return to - out;
}

Result<int64_t> ParseHalves(std::string_view text, char* out, bool* gaps) {
  std::vector<double> wide(MostNumbersIn(text));
  RT_ASSIGN(const int64_t count, ParseList(text, DType::kFloat16, wide.data(), gaps));
  const std::string_view bytes(reinterpret_cast<char*>(wide.data()), count * sizeof(double));
  RT_TRY(ConvertNumbers(DType::kFloat64, bytes, DType::kFloat16, out));
  return count;
}

constexpr int64_t kMostNumberText = 32;

char* Format(std::integral auto value, char* out) {
  return std::to_chars(out, out + kMostNumberText, +value).ptr;
}

char* Format(std::floating_point auto value, char* out) {
  if (std::isnan(value)) return CopyBytes("nan", out);
  const auto size = std::abs(value);
  const bool fixed = size == 0 || (size >= static_cast<decltype(value)>(1e-4) && size < 1e16);
  const auto format = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  char* const end = std::to_chars(out, out + kMostNumberText, value, format).ptr;
  return fixed && value == std::trunc(value) ? CopyBytes(".0", end) : end;
}

}  // namespace

std::from_chars_result FromChars(const char* at, const char* end, bool* value) {
  for (const std::string_view word : {"0", "1", "false", "true"}) {
    if (std::ssize(word) <= end - at && strncasecmp(at, word.data(), word.size()) == 0) {
      *value = word == "1" || word == "true";
      return {at + word.size(), {}};
    }
  }
  return {at, std::errc::invalid_argument};
}

Result<int64_t> ParseNumberList(std::string_view text, DType dtype, char* out, bool* gaps) {
  if (dtype == DType::kFloat16) return ParseHalves(text, out, gaps);
  return VisitNumber(dtype, [&]<typename T>(T) {
    return ParseList(text, dtype, reinterpret_cast<T*>(out), gaps);
  });
}

void AppendNumberList(std::string_view numbers, DType dtype, std::string* text) {
  if (dtype == DType::kFloat16) {
    std::string wide(2 * numbers.size(), '\0');
    std::ignore = ConvertNumbers(dtype, numbers, DType::kFloat32, wide.data());  // It cannot fail.
    return AppendNumberList(wide, DType::kFloat32, text);
  }
  VisitNumber(dtype, [&]<typename T>(T) {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
    std::array<char, 64 * kMostNumberText> buffer;
    char* to = buffer.data();
    for (size_t at = 0; at < numbers.size(); at += sizeof(T)) {
      if (buffer.end() - to <= kMostNumberText) {
        text->append(buffer.data(), std::exchange(to, buffer.data()));
      }
      if (at > 0) *to++ = ',';
      to = Format(static_cast<T>(Load<Stored>(&numbers[at])), to);
    }
    text->append(buffer.data(), to);
  });
}

}  // namespace rowtree
