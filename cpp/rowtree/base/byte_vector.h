// Testing many bytes at once. Every x86-64 CPU has SSE2 and every 64-bit Arm has NEON, so there is
// nothing to choose at run time.
#pragma once

#include <array>
#include <cstdint>

#include "rowtree/base/bytes.h"

#ifdef __SSE2__
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace rowtree {

// Comparing one gives a vector whose bytes are 0xff where the comparison holds, and otherwise 0.
using ByteVector = uint8_t __attribute__((vector_size(16)));
inline constexpr int kVectorBytes = sizeof(ByteVector);
inline constexpr int kMaskBytes = 4 * kVectorBytes;

// Bit i is set if `test`, which compares a vector, holds for byte i of the `kMaskBytes` at `bytes`.
[[gnu::always_inline]] inline uint64_t MaskOf(const char* bytes, auto test) {
  const auto part = [&](int64_t i) { return test(Load<ByteVector>(bytes + (i * kVectorBytes))); };
#ifdef __SSE2__
  const auto bits = [&](int i) {
    return static_cast<uint64_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(part(i))));
  };
  return bits(0) | (bits(1) << 16) | (bits(2) << 32) | (bits(3) << 48);
#elif defined(__aarch64__)
  // Each byte keeps the bit of its place, and three rounds of adding neighbours gather eight.
  const uint8x16_t places = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
  const auto bits = [&](int i) { return vandq_u8(std::bit_cast<uint8x16_t>(part(i)), places); };
  const uint8x16_t fours = vpaddq_u8(vpaddq_u8(bits(0), bits(1)), vpaddq_u8(bits(2), bits(3)));
  return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)), 0);
#else
  uint64_t mask = 0;
  for (int i = 0; i < kMaskBytes; ++i) {
    mask |= uint64_t{part(i / kVectorBytes)[i % kVectorBytes] != 0} << i;
  }
  return mask;
#endif
}

// Returns the index of the first byte for which a comparison holds, or else `kVectorBytes`.
[[gnu::always_inline]] inline int FirstOf(auto comparison) {
#ifdef __SSE2__
  const unsigned bits = _mm_movemask_epi8(std::bit_cast<__m128i>(comparison));
  return std::countr_zero(bits | (1U << kVectorBytes));
#elif defined(__aarch64__)
  // The shift leaves four bits of each byte.
  const uint8x8_t halves = vshrn_n_u16(std::bit_cast<uint16x8_t>(comparison), 4);
  return std::countr_zero(std::bit_cast<uint64_t>(halves)) / 4;
#else
  const auto [low, high] = std::bit_cast<std::array<uint64_t, 2> >(comparison);
  return (low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high)) / 8;
#endif
}

}  // namespace rowtree
