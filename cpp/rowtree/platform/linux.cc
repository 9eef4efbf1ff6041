#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "rowtree/platform/platform.h"

namespace rowtree::platform {
namespace {

constexpr int64_t kNoQuota = INT64_MAX;

// With no quota, version 2 holds "max" and version 1 holds -1.
int64_t QuotaIn(const std::filesystem::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? (quota + period - 1) / period : kNoQuota;
}

}  // namespace

int64_t AllowedCpus(pid_t process) {
  cpu_set_t mask;
  if (sched_getaffinity(process, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
  return std::thread::hardware_concurrency();
}

// It is the lowest quota among this process's cgroups and their ancestors.
std::optional<int64_t> CpuQuota(const std::string& root) {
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
  return cpus == kNoQuota ? std::nullopt : std::optional(cpus);
}

bool HasArmCrc() {
#ifdef __aarch64__
  return (getauxval(AT_HWCAP) & HWCAP_CRC32) != 0;
#else
  return false;
#endif
}

bool IsRunning(pid_t process) {
  std::string stat;
  std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), stat, '\0');
  const size_t name_end = stat.rfind(") ");
  return name_end != std::string::npos && stat[name_end + 2] != 'Z';
}

std::optional<int64_t> MostMappings() {
  int64_t limit = 0;
  std::ifstream("/proc/sys/vm/max_map_count") >> limit;
  return limit > 0 ? std::optional(limit) : std::nullopt;
}

void* MapZeros(size_t size) {
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  return mmap(nullptr, size, PROT_READ | PROT_WRITE, kFlags, -1, 0);
}

bool Reserve(int fd, int64_t size) { return posix_fallocate(fd, 0, size) == 0; }

void NameThisThread(const std::string& name) {
  constexpr size_t kMostCharacters = 15;
  pthread_setname_np(pthread_self(), name.substr(0, kMostCharacters).c_str());
}

void PreferHugePages(void* start, size_t size) { madvise(start, size, MADV_HUGEPAGE); }

void ReleaseFreeMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void StartWriteBack(int fd, int64_t offset) {
  sync_file_range(fd, offset, 0, SYNC_FILE_RANGE_WRITE);
}

void Discard(int fd, int64_t offset, int64_t size) {
  fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
}

}  // namespace rowtree::platform
