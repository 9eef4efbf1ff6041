// How many CPUs this process may use, and which vector instructions they have.
#pragma once

#include <cstdint>
#include <string>

namespace rowtree {

// Returns the number of CPUs that this process may run on, lowered to its quota and divided among
// the LOCAL_WORLD_SIZE ranks of this host.
int UsableCpus();

// A set of vector instructions. Each level includes those before it.
enum class Simd : uint8_t {
  kScalar,
  kCrc,          // SSE4.2 with PCLMULQDQ.
  kAvx2,         // With BMI2.
  kAvx512,       // With VBMI2 and VPCLMULQDQ.
  kNeon = kCrc,  // Arm's only level, which has its CRC instructions too.
};

Simd BestSimd();
std::string ToText(Simd level);

}  // namespace rowtree

#define RT_TARGET_CRC __attribute__((target("sse4.2,pclmul")))
#define RT_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))
#define RT_TARGET_AVX512                                                    \
  __attribute__((                                                           \
      target("avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,vpclmulqdq," \
             "pclmul,bmi,bmi2,lzcnt,popcnt")))

// Promises that no iteration of the next loop reads what another writes.
#ifdef __clang__
#define RT_INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#else
#define RT_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

namespace rowtree {

// Runs plain loops, which the compiler vectorises once for each set of instructions. The results
// are the same for all. `work` should capture by value, or its stores might change its bounds.
template <typename Work>
void Vectorized(const Work& work) {
#ifdef __x86_64__
  struct Wide {
    [[gnu::flatten]] RT_TARGET_AVX2 static void Run(Work own) { own(); }
  };
  static const bool kHasWide = BestSimd() >= Simd::kAvx2;
  if (kHasWide) return Wide::Run(work);
#endif
  Work own = work;
  own();
}

}  // namespace rowtree
