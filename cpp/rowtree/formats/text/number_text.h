// Numbers as decimal text, joined by commas.
#pragma once

#include <charconv>
#include <string_view>

#include "rowtree/data/dtype.h"

namespace rowtree {

// Calls `visit` with a value of the C++ type of `dtype`. The caller must convert float16 itself.
template <typename Visitor>
auto VisitNumber(DType dtype, Visitor visit) {
  // clang-format off
  switch (dtype) {
    case DType::kBool: return visit(bool{});
    case DType::kInt8: return visit(int8_t{});
    case DType::kInt16: return visit(int16_t{});
    case DType::kInt32: return visit(int32_t{});
    case DType::kInt64: return visit(int64_t{});
    case DType::kUInt8: return visit(uint8_t{});
    case DType::kUInt16: return visit(uint16_t{});
    case DType::kUInt32: return visit(uint32_t{});
    case DType::kUInt64: return visit(uint64_t{});
    case DType::kFloat32: return visit(float{});
    default: return visit(double{});
  }
  // clang-format on
}

inline std::string_view TrimSpaces(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

// Removes a plus sign, which from_chars would refuse, and returns whether there was one.
inline bool RemovePlus(std::string_view* text) {
  const bool plus = text->starts_with('+') && !text->starts_with("+-");
  if (plus) text->remove_prefix(1);
  return plus;
}

// These are std::from_chars, with bools too: 0, 1, and false or true in any case.
std::from_chars_result FromChars(const char* at, const char* end, bool* value);
std::from_chars_result FromChars(const char* at, const char* end, auto* value) {
  return std::from_chars(at, end, *value);
}

// Parses all of `text` as one number. Returns from_chars's error, or std::errc() on success.
std::errc ParseNumber(std::string_view text, auto* value) {
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = FromChars(std::to_address(text.begin()), end, value);
  return stop == end ? error : std::errc::invalid_argument;
}

// These two read up to eight digits at once. `digits` is their bytes after an XOR with kZeroDigits.
inline constexpr uint64_t kZeroDigits = 0x3030303030303030;

// Returns a word that has a bit set in the first byte that is no digit, and none before it.
inline uint64_t FindNonDigits(uint64_t digits) {
  return (digits | (digits + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0;
}

// Returns the number that all eight bytes spell.
inline uint64_t JoinDigits(uint64_t digits) {
  digits = ((digits * ((10 << 8) + 1)) >> 8) & 0x00ff00ff00ff00ff;
  digits = ((digits * ((100 << 16) + 1)) >> 16) & 0x0000ffff0000ffff;
  return (digits * ((uint64_t{10000} << 32) + 1)) >> 32;
}

inline int64_t MostNumbersIn(std::string_view text) { return (std::ssize(text) + 1) / 2; }

// Parses numbers that commas separate, and returns their count. `out` must have room for
// `MostNumbersIn(text)`. Spaces and a plus sign are allowed. A float is rounded to the nearest
// value, and fails if that is infinite. Empty items are skipped, and one before a comma sets
// `*gaps`.
Result<int64_t> ParseNumberList(std::string_view text, DType dtype, char* out,
                                bool* gaps = nullptr);

// Appends `numbers` with commas between them. A float gets the fewest digits that read back as the
// same value, laid out as Python would, and a bool is 0 or 1.
void AppendNumberList(std::string_view numbers, DType dtype, std::string* text);

}  // namespace rowtree
