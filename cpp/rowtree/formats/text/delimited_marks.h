// Finding the bytes that shape a delimited row, many at a time.
#pragma once

#include <bit>

#include "rowtree/base/byte_vector.h"
#include "rowtree/formats/text/delimited.h"

namespace rowtree::delimited {

inline constexpr size_t kMarksAtOnce = kMaskBytes;

// Each has a bit for each of `kMarksAtOnce` bytes. A stop is a line ending or a quote.
struct Marks {
  uint64_t delimiters = 0;
  uint64_t stops = 0;

  bool operator==(const Marks&) const = default;
};

inline bool IsStop(char c, const Dialect& dialect) {
  return c == '\n' || (c == '\r' && dialect.lone_cr) || (c == '"' && dialect.quoted);
}

[[gnu::always_inline]] inline Marks FindMarks(const char* bytes, const Dialect& dialect) {
  const uint8_t delimiter = dialect.delimiter;
  const uint8_t cr = dialect.lone_cr ? '\r' : '\n';
  const uint8_t quote = dialect.quoted ? '"' : '\n';
  return {MaskOf(bytes, [=](ByteVector b) { return b == delimiter; }),
          MaskOf(bytes, [=](ByteVector b) { return (b == '\n') | (b == cr) | (b == quote); })};
}

// Returns the offset of the first stop from `at` on, or npos.
[[gnu::always_inline]] inline size_t FindStop(std::string_view text, size_t at,
                                              const Dialect& dialect) {
  for (; at + kMarksAtOnce <= text.size(); at += kMarksAtOnce) {
    const uint64_t stops = FindMarks(&text[at], dialect).stops;
    if (stops != 0) return at + std::countr_zero(stops);
  }
  for (; at < text.size(); ++at) {
    if (IsStop(text[at], dialect)) return at;
  }
  return std::string_view::npos;
}

}  // namespace rowtree::delimited
