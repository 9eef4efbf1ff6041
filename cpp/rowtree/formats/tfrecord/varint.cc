#include "rowtree/formats/tfrecord/varint.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "rowtree/base/bytes.h"

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace rowtree {
namespace {

const char* ReadOne(const char* at, const char* end, int64_t* out) {
  return ReadVarint(at, end, reinterpret_cast<uint64_t*>(out));
}

int64_t ScalarVarints(std::string_view run, int64_t* out, int64_t capacity) {
  const char* at = run.data();
  const char* const end = at + run.size();
  int64_t count = 0;
  while (at < end && count <= capacity) {
    if (end - at >= 8 && (Load<uint64_t>(at) & 0x8080808080808080) == 0) {
      for (int i = 0; i < 8; ++i) out[count++] = static_cast<uint8_t>(*at++);
    } else if (at = ReadOne(at, end, &out[count++]); at == nullptr) {
      return -1;
    }
  }
  return count;
}

// The vector kernels move each varint of up to four bytes into a 32-bit lane, and then close the
// gaps between its 7-bit groups. Longer varints go one at a time.

// How to spread over lanes the varints that end in a window of eight bytes. The shuffle reads the
// window before it too.
struct Spreads {
  static constexpr int kPatterns = 4 * 256;  // Bytes carried in, and the continuation bits.
  static constexpr uint8_t kTooLong = 0xff;

  alignas(32) std::array<std::array<int8_t, 32>, kPatterns> shuffles;
  std::array<uint8_t, kPatterns> values;
};

[[maybe_unused]] constexpr Spreads kSpreads = [] {
  Spreads spreads{};
  for (int pattern = 0; pattern < Spreads::kPatterns; ++pattern) {
    spreads.shuffles[pattern].fill(-1);
    int values = 0;
    for (int start = -(pattern >> 8), last = 0; last < 8; ++last) {
      if ((pattern >> last & 1) == 0) {
        for (int i = 0; start <= last; ++i, ++start) {
          spreads.shuffles[pattern][(4 * values) + i] = static_cast<int8_t>(8 + start);
        }
        ++values;
      } else if (last - start >= 3) {
        values = Spreads::kTooLong;
        break;
      }
    }
    spreads.values[pattern] = values;
  }
  return spreads;
}();

#ifdef __x86_64__

constexpr int16_t kByteWeights = static_cast<int16_t>(1 + (128 << 8));
constexpr int32_t kWordWeights = 1 + (16384 << 16);

// The windows lie at fixed steps, so that none waits for the lengths in the one before.
RT_TARGET_AVX2 int64_t Avx2Varints(std::string_view run, int64_t* out, int64_t capacity) {
  const char* at = run.data();
  const char* const end = at + run.size();
  int64_t count = 0;
  int carried = 0;
  __m256i before = _mm256_setzero_si256();
  while (end - at >= 8 && count <= capacity) {
    auto* to = reinterpret_cast<__m256i*>(out + count);
    const __m256i window = _mm256_set1_epi64x(Load<int64_t>(at));
    const auto continued = static_cast<uint8_t>(_mm256_movemask_epi8(window));
    const int pattern = (carried << 8) | continued;
    if (pattern == 0) {
      const bool all_short =
          end - at >= 32 &&
          _mm256_movemask_epi8(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(at))) == 0;
      const auto widen = [&](int i) RT_TARGET_AVX2 {
        _mm256_storeu_si256(to + i, _mm256_cvtepu8_epi64(_mm_loadu_si32(at + (int64_t{4} * i))));
      };
      widen(0);
      widen(1);
      if (all_short) {
#pragma GCC unroll 6
        for (int i = 2; i < 8; ++i) widen(i);
      }
      at += all_short ? 32 : 8;
      count += all_short ? 32 : 8;
    } else if (const int values = kSpreads.values[pattern]; values != Spreads::kTooLong) {
      __m256i lanes = _mm256_blend_epi32(before, window, 0b11001100) & _mm256_set1_epi8(0x7f);
      lanes = _mm256_shuffle_epi8(
          lanes, *reinterpret_cast<const __m256i*>(kSpreads.shuffles[pattern].data()));
      lanes = _mm256_maddubs_epi16(_mm256_set1_epi16(kByteWeights), lanes);
      lanes = _mm256_madd_epi16(lanes, _mm256_set1_epi32(kWordWeights));
      _mm256_storeu_si256(to, _mm256_cvtepu32_epi64(_mm256_castsi256_si128(lanes)));
      _mm256_storeu_si256(to + 1, _mm256_cvtepu32_epi64(_mm256_extracti128_si256(lanes, 1)));
      before = window;
      carried = std::countl_one(continued);
      at += 8;
      count += values;
    } else {
      at = ReadOne(at - std::exchange(carried, 0), end, &out[count++]);
      if (at == nullptr) return -1;
    }
  }
  const int64_t rest = ScalarVarints({at - carried, end}, out + count, capacity - count);
  return rest < 0 ? rest : count + rest;
}

template <int kRepeats>
constexpr auto kByteRamp = [] {
  std::array<char, 64> ramp{};
  for (int i = 0; i < 64; ++i) ramp[i] = static_cast<char>(i / kRepeats);
  return ramp;
}();

// Decodes `count` short varints of `block`; `starts` has a bit for the first byte of each.
RT_TARGET_AVX512 void SpreadBlock(__m512i block, uint64_t starts, int count, int64_t* out) {
  const __m512i offsets = _mm512_maskz_compress_epi8(starts, _mm512_loadu_si512(&kByteRamp<1>));
  __m512i which = _mm512_loadu_si512(&kByteRamp<4>);
  for (int done = 0; done < count; done += 16) {
    const __m512i sources =
        _mm512_add_epi8(_mm512_permutexvar_epi8(which, offsets), _mm512_set1_epi32(0x03020100));
    __m512i lanes = _mm512_permutexvar_epi8(sources, block);
    const __m512i stops = ~lanes & _mm512_set1_epi8(-128);
    const __m512i own = stops ^ _mm512_sub_epi32(stops, _mm512_set1_epi32(1));
    lanes &= own & _mm512_set1_epi8(0x7f);
    lanes = _mm512_maddubs_epi16(_mm512_set1_epi16(kByteWeights), lanes);
    lanes = _mm512_madd_epi16(lanes, _mm512_set1_epi32(kWordWeights));
    _mm512_storeu_si512(out + done, _mm512_cvtepu32_epi64(_mm512_castsi512_si256(lanes)));
    _mm512_storeu_si512(out + done + 8, _mm512_cvtepu32_epi64(_mm512_extracti64x4_epi64(lanes, 1)));
    which = _mm512_add_epi8(which, _mm512_set1_epi8(16));
  }
}

RT_TARGET_AVX512 int64_t Avx512Varints(std::string_view run, int64_t* out, int64_t capacity) {
  const char* at = run.data();
  const char* const end = at + run.size();
  int64_t count = 0;
  while (at < end && count <= capacity) {
    const uint64_t present = _bzhi_u64(~uint64_t{0}, std::min<int64_t>(end - at, 64));
    const __m512i block = _mm512_maskz_loadu_epi8(present, at);
    const uint64_t continued = _mm512_movepi8_mask(block);
    const uint64_t stops = present & ~continued;
    if (stops == 0) return -1;
    const char* const next = at + std::bit_width(stops);
    if (continued == 0 && end - at >= 64) {
#pragma GCC unroll 8
      for (int64_t i = 0; i < 64; i += 8) {
        const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(at + i));
        _mm512_storeu_si512(out + count + i, _mm512_cvtepu8_epi64(bytes));
      }
      count += 64;
      at += 64;
    } else if ((continued & (continued >> 1) & (continued >> 2) & (continued >> 3)) == 0) {
      SpreadBlock(block, (stops << 1) | 1, std::popcount(stops), out + count);
      count += std::popcount(stops);
      at = next;
    } else {
      while (at < next) {
        if (at = ReadOne(at, end, &out[count++]); at == nullptr) return -1;
      }
    }
  }
  return count;
}

#elif defined(__aarch64__)

int64_t NeonVarints(std::string_view run, int64_t* out, int64_t capacity) {
  const char* at = run.data();
  const char* const end = at + run.size();
  int64_t count = 0;
  int carried = 0;
  uint8x8_t before = vdup_n_u8(0);
  while (end - at >= 8 && count <= capacity) {
    const auto word = Load<uint64_t>(at);
    const uint8_t continued = (word & 0x8080808080808080) * 0x0002040810204081 >> 56;
    const int pattern = (carried << 8) | continued;
    if (kSpreads.values[pattern] == Spreads::kTooLong) {
      at = ReadOne(at - std::exchange(carried, 0), end, &out[count++]);
      if (at == nullptr) return -1;
      continue;
    }
    const uint8x8_t window = vcreate_u8(word & 0x7f7f7f7f7f7f7f7f);
    const uint8x16_t both = vcombine_u8(std::exchange(before, window), window);
    for (int64_t half = 0; half < 2; ++half) {
      const uint8x16_t picks =
          vreinterpretq_u8_s8(vld1q_s8(&kSpreads.shuffles[pattern][16 * half]));
      const uint16x8_t pairs = vreinterpretq_u16_u8(vqtbl1q_u8(both, picks));
      const uint32x4_t fours = vreinterpretq_u32_u16(vsliq_n_u16(pairs, vshrq_n_u16(pairs, 8), 7));
      const uint32x4_t values = vsliq_n_u32(fours, vshrq_n_u32(fours, 16), 14);
      auto* const to = reinterpret_cast<uint64_t*>(out + count + (4 * half));
      vst1q_u64(to, vmovl_u32(vget_low_u32(values)));
      vst1q_u64(to + 2, vmovl_high_u32(values));
    }
    carried = std::countl_one(continued);
    count += kSpreads.values[pattern];
    at += 8;
  }
  const int64_t rest = ScalarVarints({at - carried, end}, out + count, capacity - count);
  return rest < 0 ? rest : count + rest;
}

#endif

}  // namespace

VarintKernel VarintsAt([[maybe_unused]] Simd level) {
#ifdef __x86_64__
  if (level >= Simd::kAvx512) return Avx512Varints;
  if (level >= Simd::kAvx2) return Avx2Varints;
#elif defined(__aarch64__)
  if (level >= Simd::kNeon) return NeonVarints;
#endif
  return ScalarVarints;
}

}  // namespace rowtree
