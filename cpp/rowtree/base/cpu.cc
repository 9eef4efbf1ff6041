#include "rowtree/base/cpu.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>

#include "rowtree/platform/platform.h"

namespace rowtree {
namespace {

// torchrun and Accelerate tell each rank how many ranks its host has.
int64_t RanksOnHost() {
  const char* const variable = std::getenv("LOCAL_WORLD_SIZE");  // NOLINT(concurrency-mt-unsafe)
  const std::string_view text = variable != nullptr ? variable : "";
  int64_t ranks = 1;
  std::from_chars(text.data(), text.data() + text.size(), ranks);
  return std::max<int64_t>(ranks, 1);
}

}  // namespace

int UsableCpus() {
  const int64_t own = platform::AllowedCpus(0);
  // The ranks share their launcher's CPUs. A rank that is already pinned to its share keeps it all.
  const int64_t shared = std::min(std::max(own, platform::AllowedCpus(getppid())),
                                  platform::CpuQuota().value_or(INT64_MAX));
  return static_cast<int>(std::max<int64_t>(std::min(own, shared / RanksOnHost()), 1));
}

Simd BestSimd() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("pclmul")) return Simd::kScalar;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return Simd::kCrc;
  const bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                    __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
                    __builtin_cpu_supports("vpclmulqdq");
  return wide ? Simd::kAvx512 : Simd::kAvx2;
#else
  return platform::HasArmCrc() ? Simd::kNeon : Simd::kScalar;
#endif
}

std::string ToText(Simd level) {
#ifdef __aarch64__
  if (level == Simd::kNeon) return "neon";
#endif
  return std::array{"scalar", "crc", "avx2", "avx512"}[static_cast<size_t>(level)];
}

}  // namespace rowtree
