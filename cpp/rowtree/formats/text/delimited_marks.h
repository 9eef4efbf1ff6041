// Finding the bytes that shape a delimited row, many at a time.
#pragma once

#include <bit>

#include "rowtree/formats/text/delimited.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace rowtree::delimited {

inline constexpr size_t kMarksAtOnce = 64;

// Each has a bit for each of `kMarksAtOnce` bytes. A stop is a line ending or a quote.
struct Marks {
  uint64_t delimiters = 0;
  uint64_t stops = 0;

  bool operator==(const Marks&) const = default;
};

inline bool IsStop(char c, const Dialect& dialect) {
  return c == '\n' || (c == '\r' && dialect.lone_cr) || (c == '"' && dialect.quoted);
}

inline Marks FindMarksScalar(const char* bytes, const Dialect& dialect) {
  Marks marks;
  for (size_t i = 0; i < kMarksAtOnce; ++i) {
    marks.delimiters |= uint64_t{bytes[i] == dialect.delimiter} << i;
    marks.stops |= uint64_t{IsStop(bytes[i], dialect)} << i;
  }
  return marks;
}

// Every x86-64 processor has SSE2, so there is nothing to choose at run time.
[[gnu::always_inline]] inline Marks FindMarks(const char* bytes, const Dialect& dialect) {
#ifdef __SSE2__
  const __m128i delimiter = _mm_set1_epi8(dialect.delimiter);
  const __m128i newline = _mm_set1_epi8('\n');
  const __m128i cr = _mm_set1_epi8(dialect.lone_cr ? '\r' : '\n');
  const __m128i quote = _mm_set1_epi8(dialect.quoted ? '"' : '\n');
  Marks marks;
#pragma GCC unroll 4
  for (size_t i = 0; i < kMarksAtOnce; i += sizeof(__m128i)) {
    const __m128i some = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + i));
    const __m128i endings = _mm_or_si128(_mm_cmpeq_epi8(some, newline), _mm_cmpeq_epi8(some, cr));
    const __m128i stops = _mm_or_si128(endings, _mm_cmpeq_epi8(some, quote));
    marks.delimiters |= static_cast<uint64_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(some, delimiter)))
                        << i;
    marks.stops |= static_cast<uint64_t>(_mm_movemask_epi8(stops)) << i;
  }
  return marks;
#else
  return FindMarksScalar(bytes, dialect);
#endif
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
