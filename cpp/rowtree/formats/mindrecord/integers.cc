#include "rowtree/formats/mindrecord/integers.h"

#include <array>
#include <utility>

#include "rowtree/formats/mindrecord/msgpack.h"

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace rowtree::mindrecord {
namespace {

constexpr int kCountSize = 4;

constexpr int64_t CodeBytes(int64_t count) { return (count + 3) / 4; }
constexpr int CodeShift(int64_t i) { return 6 - (2 * static_cast<int>(i & 3)); }
constexpr int WidthOf(uint8_t codes, int64_t i) { return 1 << ((codes >> CodeShift(i)) & 3); }

// How to spread the four values of one byte of codes: each goes to the top of a 32-bit lane, and
// a shift down then extends its sign.
struct alignas(16) Quad {
  std::array<int8_t, 16> shuffle;
  std::array<int32_t, 4> shifts;
  int bytes;  // 0 if a value is too wide for its lane.
};

[[maybe_unused]] constexpr auto kQuads = [] {
  std::array<Quad, 256> quads{};
  for (int codes = 0; codes < 256; ++codes) {
    if ((codes & (codes >> 1) & 0x55) != 0) continue;
    Quad& quad = quads[codes];
    quad.shuffle.fill(-128);
    for (int lane = 0; lane < 4; ++lane) {
      const int spare = 4 - WidthOf(codes, lane);
      for (int i = spare; i < 4; ++i) quad.shuffle[(4 * lane) + i] = int8_t(quad.bytes++);
      quad.shifts[lane] = 8 * spare;
    }
  }
  return quads;
}();

// Writes the values of a quad, which start `skipped` bytes into the sixteen at `from`.
#ifdef __x86_64__
#define RT_TARGET_QUADS RT_TARGET_AVX2
constexpr Simd kOfQuads = Simd::kAvx2;

template <typename T>
[[gnu::always_inline]] RT_TARGET_AVX2 inline void Spread(const Quad& quad, const char* from,
                                                         int8_t skipped, T* out) {
  const __m128i shuffle =
      _mm_add_epi8(std::bit_cast<__m128i>(quad.shuffle), _mm_set1_epi8(skipped));
  const __m128i lanes = _mm_srav_epi32(_mm_shuffle_epi8(Load<__m128i>(from), shuffle),
                                       std::bit_cast<__m128i>(quad.shifts));
  if constexpr (sizeof(T) == 4) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out), lanes);
  } else {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_cvtepi32_epi64(lanes));
  }
}
#elif defined(__aarch64__)
#define RT_TARGET_QUADS
constexpr Simd kOfQuads = Simd::kNeon;

template <typename T>
void Spread(const Quad& quad, const char* from, int8_t skipped, T* out) {
  const int8x16_t shuffle = vaddq_s8(vld1q_s8(quad.shuffle.data()), vdupq_n_s8(skipped));
  const int8x16_t bytes = vqtbl1q_s8(Load<int8x16_t>(from), vreinterpretq_u8_s8(shuffle));
  const int32x4_t lanes = vshlq_s32(vreinterpretq_s32_s8(bytes), -vld1q_s32(quad.shifts.data()));
  if constexpr (sizeof(T) == 4) {
    vst1q_s32(out, lanes);
  } else {
    vst1q_s64(out, vmovl_s32(vget_low_s32(lanes)));
    vst1q_s64(out + 2, vmovl_high_s32(lanes));
  }
}
#endif

#ifdef RT_TARGET_QUADS
// Unpacks fours from value `i` on, while it can, and returns where it stopped. The 16 bytes before
// `end` must be readable.
template <typename T>
RT_TARGET_QUADS int64_t UnpackQuads(const char* codes, int64_t i, int64_t count, const char** next,
                                    const char* end, T* out) {
  const char* at = *next;
  for (; i + 4 <= count; i += 4) {
    const Quad& quad = kQuads[static_cast<uint8_t>(codes[i >> 2])];
    if (quad.bytes == 0) break;
    if (end - at >= 16) {
      Spread(quad, at, 0, out + i);
    } else {
      if (end - at < quad.bytes) break;
      Spread(quad, end - 16, static_cast<int8_t>(16 - (end - at)), out + i);
    }
    at += quad.bytes;
  }
  *next = at;
  return i;
}
#endif

#ifdef __x86_64__

// This does the same a whole vector at a time, from value 0 on.
template <typename T>
RT_TARGET_AVX512 int64_t UnpackVectors(const char* codes, int64_t count, const char** next,
                                       const char* end, T* out) {
  constexpr int kLanes = 64 / sizeof(T);
  // Where each lane's code is, and the bits that a value leaves spare, by the low bits of an index.
  static constexpr auto kTables = [] {
    std::array<std::array<T, kLanes>, 2> tables{};
    for (int i = 0; i < kLanes; ++i) {
      tables[0][i] = (8 * (i / 4)) + CodeShift(i);
      tables[1][i] = (8 * int{sizeof(T)}) - (8 << (i & 3));
    }
    return tables;
  }();
  const __m512i positions = _mm512_loadu_si512(&kTables[0]);
  const __m512i spares = _mm512_loadu_si512(&kTables[1]);
  const __m512i ones = _mm512_set1_epi8(-1);
  const char* at = *next;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const auto word = Load<int32_t>(codes + (i >> 2));
    __m512i spare;
    if constexpr (sizeof(T) == 4) {
      if ((word & (word >> 1) & 0x55555555) != 0) break;
      spare =
          _mm512_permutexvar_epi32(_mm512_srlv_epi32(_mm512_set1_epi32(word), positions), spares);
    } else {
      spare =
          _mm512_permutexvar_epi64(_mm512_srlv_epi64(_mm512_set1_epi64(word), positions), spares);
    }
    const uint64_t filled = _mm512_movepi8_mask(sizeof(T) == 4 ? _mm512_sllv_epi32(ones, spare)
                                                               : _mm512_sllv_epi64(ones, spare));
    const int bytes = std::popcount(filled);
    if (end - at < bytes) break;
    const __m512i lanes = _mm512_maskz_expand_epi8(
        filled, _mm512_maskz_loadu_epi8(_bzhi_u64(~uint64_t{0}, bytes), at));
    _mm512_storeu_si512(out + i, sizeof(T) == 4 ? _mm512_srav_epi32(lanes, spare)
                                                : _mm512_srav_epi64(lanes, spare));
    at += bytes;
  }
  *next = at;
  return i;
}

// Packs sixteen at a time while they fit in 32 bits, and returns how many. It writes whole vectors.
template <typename T>
RT_TARGET_AVX512 int64_t PackVectors(std::span<const T> values, char* codes, char** next) {
  const __m512i evens = _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0);
  char* at = *next;
  int64_t i = 0;
  for (; i + 16 <= std::ssize(values); i += 16) {
    __m512i lanes = _mm512_loadu_si512(&values[i]);
    if constexpr (sizeof(T) == 8) {
      const __m512i more = _mm512_loadu_si512(&values[i + 8]);
      const __m512i high = _mm512_permutex2var_epi32(lanes, evens | _mm512_set1_epi32(1), more);
      lanes = _mm512_permutex2var_epi32(lanes, evens, more);
      if (_mm512_cmpneq_epi32_mask(high, _mm512_srai_epi32(lanes, 31)) != 0) break;
    }
    const __m512i magnitudes = lanes ^ _mm512_srai_epi32(lanes, 31);
    const uint32_t two = _mm512_cmpgt_epi32_mask(magnitudes, _mm512_set1_epi32(INT8_MAX));
    const uint32_t four = _mm512_cmpgt_epi32_mask(magnitudes, _mm512_set1_epi32(INT16_MAX));
    constexpr uint64_t kLowBytes = 0x1111111111111111;
    const uint64_t kept =
        kLowBytes | (_pdep_u64(two, kLowBytes) * 0b10) | (_pdep_u64(four, kLowBytes) * 0b1100);
    _mm512_storeu_si512(at, _mm512_maskz_compress_epi8(kept, lanes));
    at += std::popcount(kept);
    // The first of each four goes in the high bits of its byte.
    uint32_t word = _pdep_u32(two ^ four, 0x55555555) | _pdep_u32(four, 0xaaaaaaaa);
    word = ((word & 0x33333333) << 2) | ((word >> 2) & 0x33333333);
    Store(codes + (i >> 2), ((word & 0x0f0f0f0f) << 4) | ((word >> 4) & 0x0f0f0f0f));
  }
  *next = at;
  return i;
}

#endif

int64_t LoadSigned(const char* at, const char* end, int width) {
  uint64_t bits = 0;
  if (end - at >= 8) {
    bits = Load<uint64_t>(at);
  } else {
    for (int i = 0; i < width; ++i) bits |= uint64_t{static_cast<uint8_t>(at[i])} << (8 * i);
  }
  const int spare = 64 - (8 * width);
  return static_cast<int64_t>(bits << spare) >> spare;
}

// Writes eight bytes, of which the value keeps only its width. Returns its code.
unsigned PackOne(int64_t value, char** at) {
  const int64_t magnitude = value ^ (value >> 63);
  const unsigned code = unsigned{magnitude > INT8_MAX} + unsigned{magnitude > INT16_MAX} +
                        unsigned{magnitude > INT32_MAX};
  Store(*at, value);
  *at += 1U << code;
  return code;
}

}  // namespace

template <typename T>
void PackIntegers(std::span<const T> values, ArrayBuilder<char>* out, [[maybe_unused]] Simd level) {
  const int64_t count = std::ssize(values);
  char* const start = out->Peek(kCountSize + CodeBytes(count) + values.size_bytes() + 8);
  StoreBigEndian(start, count, kCountSize);
  char* codes = start + kCountSize;
  char* at = codes + CodeBytes(count);
  int64_t i = 0;
#ifdef __x86_64__
  if (level >= Simd::kAvx512 && count >= 16) i = PackVectors(values, codes, &at);
  codes += i / 4;
#endif
  for (; i + 4 <= count; i += 4) {
    const std::array<int64_t, 4> four = {values[i], values[i + 1], values[i + 2], values[i + 3]};
    unsigned byte = 0;
    if (((four[0] | four[1] | four[2] | four[3]) & ~int64_t{INT8_MAX}) == 0) {
      Store(at, static_cast<uint32_t>(four[0] | four[1] << 8 | four[2] << 16 | four[3] << 24));
      at += 4;
    } else {
#pragma GCC unroll 4
      for (const int64_t value : four) byte = (byte << 2) | PackOne(value, &at);
    }
    *codes++ = static_cast<char>(byte);
  }
  if (i < count) {
    unsigned byte = 0;
    for (; i < count; ++i) byte |= PackOne(values[i], &at) << CodeShift(i);
    *codes = static_cast<char>(byte);
  }
  out->Extend(at - start);
}

int64_t CountPacked(std::string_view packed) {
  if (packed.size() < kCountSize) return -1;
  const int64_t count = LoadBigEndian<uint32_t>(packed.data());
  return kCountSize + CodeBytes(count) + count <= std::ssize(packed) ? count : -1;
}

template <typename T>
bool UnpackIntegers(std::string_view packed, int64_t count, T* out, [[maybe_unused]] Simd level) {
  const char* const codes = packed.data() + kCountSize;
  const char* const end = packed.data() + packed.size();
  const char* at = codes + CodeBytes(count);
  int64_t i = 0;
#ifdef __x86_64__
  if (level >= Simd::kAvx512 && count >= 8) i = UnpackVectors(codes, count, &at, end, out);
#endif
  while (i < count) {
#ifdef RT_TARGET_QUADS
    if (level >= kOfQuads && packed.size() >= 16) {
      i = UnpackQuads(codes, i, count, &at, end, out);
    }
#endif
    for (const int64_t stop = std::min(i + 4, count); i < stop; ++i) {
      const int width = WidthOf(codes[i >> 2], i);
      if (end - at < width) return false;
      const int64_t value = LoadSigned(at, end, width);
      if (!std::in_range<T>(value)) return false;
      out[i] = static_cast<T>(value);
      at += width;
    }
  }
  return at == end;
}

template void PackIntegers(std::span<const int32_t>, ArrayBuilder<char>*, Simd);
template void PackIntegers(std::span<const int64_t>, ArrayBuilder<char>*, Simd);
template bool UnpackIntegers(std::string_view, int64_t, int32_t*, Simd);
template bool UnpackIntegers(std::string_view, int64_t, int64_t*, Simd);

}  // namespace rowtree::mindrecord
