#include "rowtree/core/cpu.h"

#include <sched.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <limits>
#include <thread>

namespace rowtree {
namespace {

constexpr int64_t kNoQuota = std::numeric_limits<int>::max();

// With no quota, version 2 holds "max" and version 1 holds -1.
int64_t QuotaIn(const std::filesystem::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? (quota + period - 1) / period : kNoQuota;
}

// The tightest quota of this process's groups and of those above them.
int64_t CgroupQuota(const std::string& root) {
  int64_t cpus = kNoQuota;
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (getline(groups, id, ':') && getline(groups, controllers, ':') && getline(groups, path)) {
    std::filesystem::path group = std::filesystem::path(root + "/sys/fs/cgroup") / controllers;
    cpus = std::min(cpus, QuotaIn(group));
    for (const auto& part : std::filesystem::path(path).relative_path()) {
      cpus = std::min(cpus, QuotaIn(group /= part));
    }
  }
  return cpus;
}

}  // namespace

int UsableCpus(const std::string& root) {
  cpu_set_t mask;
  const int64_t allowed = sched_getaffinity(0, sizeof mask, &mask) == 0
                              ? CPU_COUNT(&mask)
                              : std::thread::hardware_concurrency();
  return static_cast<int>(std::clamp<int64_t>(allowed, 1, CgroupQuota(root)));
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
#elif defined(__aarch64__)
  return (getauxval(AT_HWCAP) & HWCAP_CRC32) != 0 ? Simd::kCrc : Simd::kScalar;
#else
  return Simd::kScalar;
#endif
}

std::string ToText(Simd level) {
  return std::array{"scalar", "crc", "avx2", "avx512"}[static_cast<size_t>(level)];
}

}  // namespace rowtree
