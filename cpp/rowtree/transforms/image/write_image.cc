#include "rowtree/transforms/image/write_image.h"

#include <cstring>

#include "rowtree/base/cpu.h"

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace rowtree::vision {
namespace {

// `convert_for(channel)` gives the function that makes an `Out` of each `In` of that channel.
template <typename In, typename Out, typename ConvertFor>
void WriteByChannel(const Pixels& pixels, const WriteOptions& options, ConvertFor convert_for,
                    char* out) {
  const auto [height, width] = pixels.size;
  const int64_t channels = pixels.channels;
  const int64_t from_step = options.flip ? -channels : channels;
  const int64_t to_step = options.channels_first ? 1 : channels;
  const int64_t channel_step = options.channels_first ? height * width : 1;
  for (int64_t y = 0; y < height; ++y) {
    const auto* row = reinterpret_cast<const In*>(pixels.at(y, options.flip ? width - 1 : 0));
    for (int64_t c = 0; c < channels; ++c) {
      const auto convert = convert_for(c);
      Out* to = reinterpret_cast<Out*>(out) + (y * width * to_step) + (c * channel_step);
      for (int64_t x = 0; x < width; ++x) to[x * to_step] = convert(row[(x * from_step) + c]);
    }
  }
}

template <typename T>
void Rearrange(const Pixels& pixels, const WriteOptions& options, char* out) {
  WriteByChannel<T, T>(pixels, options, [](int64_t) { return std::identity(); }, out);
}

void FlipRgb(const Pixels& pixels, char* out) {
  const int64_t width = pixels.size.width;
  for (int64_t y = 0; y < pixels.size.height; ++y) {
    const char* from = pixels.at(y, width - 1);
    // The fourth byte of each copy is overwritten by the next.
    std::memcpy(out, from, 3);
    for (int64_t x = 1; x + 1 < width; ++x) std::memcpy(out + (3 * x), from - (3 * x), 4);
    std::memcpy(out + (3 * (width - 1)), pixels.at(y), 3);
    out += 3 * width;
  }
}

template <typename In>
void Normalize(const Pixels& pixels, const WriteOptions& options, char* out) {
  const auto convert_for = [&](int64_t c) {
    return [mean = options.normalization->Mean(c), deviation = options.normalization->Deviation(c)](
               In value) { return (static_cast<float>(value) - mean) / deviation; };
  };
  WriteByChannel<In, float>(pixels, options, convert_for, out);
}

constexpr int kStep = 8;

#ifdef __x86_64__

constexpr Simd kOfNormalizeRgb = Simd::kAvx2;

// Eight RGB pixels make three vectors, whether those hold a channel each or follow one another.
RT_TARGET_AVX2 void NormalizeRgb(const Pixels& pixels, const WriteOptions& options, float* out) {
  // The 24 bytes are loaded as the first 16 and the last 16, of which each lane picks its own.
  alignas(32) std::array<std::array<int32_t, kStep>, 3> of_front, of_back;
  alignas(32) std::array<std::array<float, kStep>, 3> means, deviations;
  for (int index = 0; index < 3 * kStep; ++index) {
    constexpr int32_t kZeros = ~0xff;  // An index with its top bit set picks a zero.
    const int vector = index / kStep;
    const int lane = index % kStep;
    const int x = options.channels_first ? lane : index / 3;
    const int c = options.channels_first ? vector : index % 3;
    const int byte = (3 * (options.flip ? kStep - 1 - x : x)) + c;
    of_front[vector][lane] = kZeros | (byte < 16 ? byte : 0xff);
    of_back[vector][lane] = kZeros | (byte < 16 ? 0xff : byte - 8);
    means[vector][lane] = options.normalization->Mean(c);
    deviations[vector][lane] = options.normalization->Deviation(c);
  }

  const auto [height, width] = pixels.size;
  const int64_t pixel_step = options.channels_first ? 1 : 3;
  const int64_t vector_step = options.channels_first ? height * width : kStep;
  for (int64_t y = 0; y < height; ++y) {
    const char* const row = pixels.at(y);
    for (int64_t next = 0; next < width; next += kStep) {
      const int64_t x = std::min(next, width - kStep);
      const char* const from = row + (3 * (options.flip ? width - kStep - x : x));
      const __m256i front =
          _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
      const __m256i back =
          _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from + 8)));
      float* const to = out + (((y * width) + x) * pixel_step);
#pragma GCC unroll 3
      for (int i = 0; i < 3; ++i) {
        const __m256i values = _mm256_or_si256(
            _mm256_shuffle_epi8(front, _mm256_load_si256(reinterpret_cast<__m256i*>(&of_front[i]))),
            _mm256_shuffle_epi8(back, _mm256_load_si256(reinterpret_cast<__m256i*>(&of_back[i]))));
        const __m256 centred =
            _mm256_sub_ps(_mm256_cvtepi32_ps(values), _mm256_load_ps(means[i].data()));
        _mm256_storeu_ps(to + (i * vector_step),
                         _mm256_div_ps(centred, _mm256_load_ps(deviations[i].data())));
      }
    }
  }
}

#elif defined(__aarch64__)

constexpr Simd kOfNormalizeRgb = Simd::kNeon;

void NormalizeRgb(const Pixels& pixels, const WriteOptions& options, float* out) {
  float32x4x3_t means;
  float32x4x3_t deviations;
  for (int c = 0; c < 3; ++c) {
    means.val[c] = vdupq_n_f32(options.normalization->Mean(c));
    deviations.val[c] = vdupq_n_f32(options.normalization->Deviation(c));
  }
  const auto [height, width] = pixels.size;
  for (int64_t y = 0; y < height; ++y) {
    const auto* const row = reinterpret_cast<const uint8_t*>(pixels.at(y));
    for (int64_t next = 0; next < width; next += kStep) {
      const int64_t x = std::min(next, width - kStep);
      const uint8x8x3_t rgb = vld3_u8(row + (3 * (options.flip ? width - kStep - x : x)));
      const int64_t at = (y * width) + x;
      float32x4x3_t front;
      float32x4x3_t back;
#pragma GCC unroll 3
      for (int c = 0; c < 3; ++c) {
        const uint16x8_t values = vmovl_u8(options.flip ? vrev64_u8(rgb.val[c]) : rgb.val[c]);
        front.val[c] =
            (vcvtq_f32_u32(vmovl_u16(vget_low_u16(values))) - means.val[c]) / deviations.val[c];
        back.val[c] = (vcvtq_f32_u32(vmovl_high_u16(values)) - means.val[c]) / deviations.val[c];
        if (!options.channels_first) continue;
        vst1q_f32(out + (c * height * width) + at, front.val[c]);
        vst1q_f32(out + (c * height * width) + at + 4, back.val[c]);
      }
      if (options.channels_first) continue;
      vst3q_f32(out + (3 * at), front);
      vst3q_f32(out + (3 * (at + 4)), back);
    }
  }
}

#endif

void NormalizeBytes(const Pixels& pixels, const WriteOptions& options, char* out) {
#if defined(__x86_64__) || defined(__aarch64__)
  static const bool kVectors = BestSimd() >= kOfNormalizeRgb;
  if (kVectors && pixels.channels == 3 && pixels.size.width >= kStep) {
    return NormalizeRgb(pixels, options, reinterpret_cast<float*>(out));
  }
#endif
  Normalize<uint8_t>(pixels, options, out);
}

}  // namespace

void WriteImage(const Pixels& pixels, const WriteOptions& options, char* out) {
  if (options.normalization != nullptr) {
    if (pixels.dtype == DType::kUInt8) return NormalizeBytes(pixels, options, out);
    return Normalize<float>(pixels, options, out);
  }
  if (!options.flip && !options.channels_first) {
    const int64_t bytes = pixels.row_bytes();
    for (int64_t y = 0; y < pixels.size.height; ++y) {
      std::memcpy(out + (y * bytes), pixels.at(y), bytes);
    }
    return;
  }
  if (!options.channels_first && pixels.pixel_bytes() == 3) return FlipRgb(pixels, out);
  const int64_t item_size = ItemSize(pixels.dtype);
  if (item_size == 1) return Rearrange<uint8_t>(pixels, options, out);
  if (item_size == 2) return Rearrange<uint16_t>(pixels, options, out);
  if (item_size == 4) return Rearrange<uint32_t>(pixels, options, out);
  Rearrange<uint64_t>(pixels, options, out);
}

}  // namespace rowtree::vision
