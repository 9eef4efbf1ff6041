#include "rowtree/formats/varint.h"

#include <algorithm>
#include <array>
#include <bit>

#include "rowtree/core/bytes.h"

#ifdef __x86_64__
#include <immintrin.h>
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

#ifdef __x86_64__

// Both vector kernels move each varint of up to four bytes into a 32-bit lane, then close the gaps
// between its 7-bit groups with two multiply-adds. Longer varints go one at a time.
constexpr int16_t kByteWeights = static_cast<int16_t>(1 + (128 << 8));
constexpr int32_t kWordWeights = 1 + (16384 << 16);

// How to spread eight bytes over lanes, for one pattern of their continuation bits.
struct alignas(32) Spread {
  std::array<int8_t, 32> shuffle;
  uint8_t values;
  uint8_t bytes;
};

constexpr auto kSpreads = [] {
  std::array<Spread, 256> spreads{};
  for (unsigned continued = 0; continued < 256; ++continued) {
    Spread& spread = spreads[continued];
    spread.shuffle.fill(-1);
    while (true) {
      const int length = std::countr_one(continued >> spread.bytes) + 1;
      if (length > 4 || spread.bytes + length > 8) break;
      for (int i = 0; i < length; ++i) {
        spread.shuffle[(4 * spread.values) + i] = static_cast<int8_t>(spread.bytes++);
      }
      ++spread.values;
    }
  }
  return spreads;
}();

RT_TARGET_AVX2 int64_t Avx2Varints(std::string_view run, int64_t* out, int64_t capacity) {
  const char* at = run.data();
  const char* const end = at + run.size();
  int64_t count = 0;
  while (end - at >= 16 && count <= capacity) {
    const auto continued = static_cast<unsigned>(_mm_movemask_epi8(Load<__m128i>(at)));
    auto* to = reinterpret_cast<__m256i*>(out + count);
    if (continued == 0) {
      for (int i = 0; i < 4; ++i, at += 4) {
        _mm256_storeu_si256(to + i, _mm256_cvtepu8_epi64(_mm_cvtsi32_si128(Load<int32_t>(at))));
      }
      count += 16;
    } else if (const Spread& spread = kSpreads[continued & 0xff]; spread.values > 0) {
      __m256i lanes = _mm256_set1_epi64x(Load<int64_t>(at) & 0x7f7f7f7f7f7f7f7f);
      lanes = _mm256_shuffle_epi8(lanes, *reinterpret_cast<const __m256i*>(&spread.shuffle));
      lanes = _mm256_maddubs_epi16(_mm256_set1_epi16(kByteWeights), lanes);
      lanes = _mm256_madd_epi16(lanes, _mm256_set1_epi32(kWordWeights));
      _mm256_storeu_si256(to, _mm256_cvtepu32_epi64(_mm256_castsi256_si128(lanes)));
      _mm256_storeu_si256(to + 1, _mm256_cvtepu32_epi64(_mm256_extracti128_si256(lanes, 1)));
      at += spread.bytes;
      count += spread.values;
    } else if (at = ReadOne(at, end, &out[count++]); at == nullptr) {
      return -1;
    }
  }
  const int64_t rest = ScalarVarints({at, end}, out + count, capacity - count);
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

#endif

}  // namespace

VarintKernel VarintsAt([[maybe_unused]] Simd level) {
#ifdef __x86_64__
  if (level >= Simd::kAvx512) return Avx512Varints;
  if (level >= Simd::kAvx2) return Avx2Varints;
#endif
  return ScalarVarints;
}

}  // namespace rowtree
