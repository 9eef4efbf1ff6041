#include "rowtree/transforms/image/blend.h"

#include "rowtree/base/byte_vector.h"

#include <algorithm>

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace rowtree::vision {
namespace {

constexpr int32_t kHalf = 1 << (kWeightBits - 1);

// In blocks, so that the compiler can vectorise it.
void PlainBlendBytes(const uint8_t* lines, int64_t stride, std::span<const int32_t> weights,
                     uint8_t* out, int64_t count) {
  constexpr int64_t kBlock = 96;
  for (int64_t first = 0; first < count; first += kBlock) {
    const int64_t size = std::min(kBlock, count - first);
    int32_t sums[kBlock];
    std::fill_n(sums, size, kHalf);
    for (int64_t tap = 0; tap < std::ssize(weights); ++tap) {
      const uint8_t* line = lines + (tap * stride) + first;
      for (int64_t i = 0; i < size; ++i) sums[i] += line[i] * weights[tap];
    }
    for (int64_t i = 0; i < size; ++i) out[first + i] = std::clamp(sums[i] >> kWeightBits, 0, 255);
  }
}

template <typename T>
void PlainTranspose(const T* from, int64_t from_stride, int64_t rows, int64_t columns, T* to,
                    int64_t to_stride) {
  for (int64_t x = 0; x < columns; ++x) {
    for (int64_t y = 0; y < rows; ++y) to[(x * to_stride) + y] = from[(y * from_stride) + x];
  }
}

#ifdef __x86_64__

// Blends two lines at a time. A weight is too wide for a 16-bit multiply, so its low byte and its
// upper bits are summed separately.
RT_TARGET_AVX2 void Avx2BlendBytes(const uint8_t* lines, int64_t stride,
                                   std::span<const int32_t> weights, uint8_t* out, int64_t count) {
  constexpr int64_t kStep = 32;
  if (count < kStep) return PlainBlendBytes(lines, stride, weights, out, count);
  const int64_t taps = std::ssize(weights);
  const __m256i zero = _mm256_setzero_si256();
  for (int64_t next = 0; next < count; next += kStep) {
    const int64_t first = std::min(next, count - kStep);
    __m256i upper[4] = {zero, zero, zero, zero};
    __m256i lower[4] = {zero, zero, zero, zero};
    for (int64_t tap = 0; tap < taps; tap += 2) {
      const bool paired = tap + 1 < taps;
      const uint8_t* line = lines + (tap * stride) + first;
      const __m256i a = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(line));
      const __m256i b =
          _mm256_loadu_si256(reinterpret_cast<const __m256i*>(paired ? line + stride : line));
      const __m256i of_a = _mm256_set1_epi32(weights[tap]);
      const __m256i of_b = paired ? _mm256_set1_epi32(weights[tap + 1]) : zero;
      const __m256i upper_weights =
          _mm256_blend_epi16(_mm256_srai_epi32(of_a, 8), _mm256_slli_epi32(of_b, 8), 0xaa);
      const __m256i lower_weights = _mm256_and_si256(
          _mm256_blend_epi16(of_a, _mm256_slli_epi32(of_b, 16), 0xaa), _mm256_set1_epi16(0xff));
      const __m256i front = _mm256_unpacklo_epi8(a, b);
      const __m256i back = _mm256_unpackhi_epi8(a, b);
      const __m256i pairs[4] = {_mm256_unpacklo_epi8(front, zero),
                                _mm256_unpackhi_epi8(front, zero), _mm256_unpacklo_epi8(back, zero),
                                _mm256_unpackhi_epi8(back, zero)};
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        upper[i] = _mm256_add_epi32(upper[i], _mm256_madd_epi16(pairs[i], upper_weights));
        lower[i] = _mm256_add_epi32(lower[i], _mm256_madd_epi16(pairs[i], lower_weights));
      }
    }
    __m256i sums[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const __m256i sum = _mm256_add_epi32(_mm256_slli_epi32(upper[i], 8), lower[i]);
      sums[i] = _mm256_srai_epi32(_mm256_add_epi32(sum, _mm256_set1_epi32(kHalf)), kWeightBits);
    }
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + first),
                        _mm256_packus_epi16(_mm256_packs_epi32(sums[0], sums[1]),
                                            _mm256_packs_epi32(sums[2], sums[3])));
  }
}

#elif defined(__aarch64__)

void NeonBlendBytes(const uint8_t* lines, int64_t stride, std::span<const int32_t> weights,
                    uint8_t* out, int64_t count) {
  constexpr int64_t kStep = 8;
  if (count < kStep) return PlainBlendBytes(lines, stride, weights, out, count);
  for (int64_t next = 0; next < count; next += kStep) {
    const int64_t first = std::min(next, count - kStep);
    int32x4_t front = vdupq_n_s32(kHalf);
    int32x4_t back = front;
    for (int64_t tap = 0; tap < std::ssize(weights); ++tap) {
      const int16x8_t line =
          vreinterpretq_s16_u16(vmovl_u8(vld1_u8(lines + (tap * stride) + first)));
      front = vmlaq_n_s32(front, vmovl_s16(vget_low_s16(line)), weights[tap]);
      back = vmlaq_n_s32(back, vmovl_high_s16(line), weights[tap]);
    }
    const int16x8_t sums = vcombine_s16(vshrn_n_s32(front, 16), vshrn_n_s32(back, 16));
    vst1_u8(out + first, vqshrun_n_s16(sums, kWeightBits - 16));
  }
}

#endif

constexpr int64_t kTile = kVectorBytes;

// Four perfect shuffles of sixteen lines transpose them.
void TransposeTile(const uint8_t* from, int64_t from_stride, uint8_t* to, int64_t to_stride) {
  ByteVector lines[5][kTile];
#pragma GCC unroll 16
  for (int i = 0; i < kTile; ++i) {
    lines[0][i] = Load<ByteVector>(reinterpret_cast<const char*>(from + (i * from_stride)));
  }
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < kTile / 2; ++i) {
      const ByteVector a = lines[round][i];
      const ByteVector b = lines[round][i + 8];
      lines[round + 1][2 * i] =
          __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      lines[round + 1][(2 * i) + 1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27,
                                                              12, 28, 13, 29, 14, 30, 15, 31);
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < kTile; ++i) Store(reinterpret_cast<char*>(to + (i * to_stride)), lines[4][i]);
}

}  // namespace

Blend<uint8_t, int32_t> BlendBytesAt([[maybe_unused]] Simd level) {
#ifdef __x86_64__
  if (level >= Simd::kAvx2) return Avx2BlendBytes;
#elif defined(__aarch64__)
  if (level >= Simd::kNeon) return NeonBlendBytes;
#endif
  return PlainBlendBytes;
}

void BlendFloats(const float* lines, int64_t stride, std::span<const float> weights, float* out,
                 int64_t count) {
  std::fill_n(out, count, 0.0F);
  Vectorized([=] {
    for (int64_t tap = 0; tap < std::ssize(weights); ++tap) {
      const float* line = lines + (tap * stride);
      const float weight = weights[tap];
      for (int64_t i = 0; i < count; ++i) out[i] += line[i] * weight;
    }
  });
}

void Transpose(const uint8_t* from, int64_t from_stride, int64_t rows, int64_t columns, uint8_t* to,
               int64_t to_stride) {
  if (rows >= kTile && columns >= kTile) {
    // The last tiles overlap those before them.
    for (int64_t next_y = 0; next_y < rows; next_y += kTile) {
      const int64_t y = std::min(next_y, rows - kTile);
      for (int64_t next_x = 0; next_x < columns; next_x += kTile) {
        const int64_t x = std::min(next_x, columns - kTile);
        TransposeTile(from + (y * from_stride) + x, from_stride, to + (x * to_stride) + y,
                      to_stride);
      }
    }
    return;
  }
  PlainTranspose(from, from_stride, rows, columns, to, to_stride);
}

void Transpose(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
               int64_t to_stride) {
  PlainTranspose(from, from_stride, rows, columns, to, to_stride);
}

}  // namespace rowtree::vision
