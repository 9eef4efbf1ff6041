#include "rowtree/core/stream_copy.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>

#include "rowtree/core/bytes.h"

namespace rowtree {

#ifdef __x86_64__
namespace {

constexpr size_t kLine = 64;
constexpr size_t kBytesAhead = 2048;

// Wide stores fit in the store buffer, so the next value is decoded while these drain.
RT_TARGET_AVX512 void StreamLinesAvx512(const char* from, size_t size, char* to) {
  for (size_t at = 0; at < size; at += kLine) {
    if (at + kBytesAhead < size) __builtin_prefetch(from + at + kBytesAhead);
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to + at), _mm512_loadu_si512(from + at));
  }
}

RT_TARGET_AVX2 void StreamLinesAvx2(const char* from, size_t size, char* to) {
  for (size_t at = 0; at < size; at += kLine) {
    if (at + kBytesAhead < size) __builtin_prefetch(from + at + kBytesAhead);
    const auto* source = reinterpret_cast<const __m256i*>(from + at);
    auto* target = reinterpret_cast<__m256i*>(to + at);
    _mm256_stream_si256(target, _mm256_loadu_si256(source));
    _mm256_stream_si256(target + 1, _mm256_loadu_si256(source + 1));
  }
}

}  // namespace

void StreamBytes(std::string_view bytes, char* to, Simd level) {
  const size_t head = -reinterpret_cast<uintptr_t>(to) % kLine;
  if (level >= Simd::kAvx2 && bytes.size() > head) {
    to = CopyBytes(bytes.substr(0, head), to);
    const size_t size = (bytes.size() - head) / kLine * kLine;
    (level >= Simd::kAvx512 ? StreamLinesAvx512 : StreamLinesAvx2)(bytes.data() + head, size, to);
    bytes.remove_prefix(head + size);
    to += size;
  }
  CopyBytes(bytes, to);
}

void FinishStreaming() { _mm_sfence(); }

#else

void StreamBytes(std::string_view bytes, char* to, Simd /*level*/) { CopyBytes(bytes, to); }
void FinishStreaming() {}

#endif

}  // namespace rowtree
