// Copying past the cache, for output that is far larger than it and that another core reads.
#pragma once

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "rowtree/core/bytes.h"

namespace rowtree {

// An ordinary store first reads the line that it overwrites. Call `FinishStreaming` before any
// other thread may look at the bytes.
inline void StreamBytes(std::string_view bytes, char* to) {
#ifdef __x86_64__
  constexpr size_t kLine = 64;
  const size_t head = std::min(-reinterpret_cast<uintptr_t>(to) % kLine, bytes.size());
  to = CopyBytes(bytes.substr(0, head), to);
  for (bytes.remove_prefix(head); bytes.size() >= kLine; bytes.remove_prefix(kLine), to += kLine) {
    __builtin_prefetch(bytes.data() + 2048);
#pragma GCC unroll 4
    for (size_t i = 0; i < kLine; i += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + i), Load<__m128i>(&bytes[i]));
    }
  }
#endif
  CopyBytes(bytes, to);
}

inline void FinishStreaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

}  // namespace rowtree
