#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <thread>

#include "rowtree/platform/platform.h"

namespace rowtree::platform {

int64_t AllowedCpus(pid_t /*process*/) { return std::thread::hardware_concurrency(); }
std::optional<int64_t> CpuQuota(const std::string& /*root*/) { return std::nullopt; }

// Only the compiler can tell, from the oldest CPU that it builds for.
bool HasArmCrc() {
#ifdef __ARM_FEATURE_CRC32
  return true;
#else
  return false;
#endif
}

bool IsRunning(pid_t process) { return kill(process, 0) == 0 || errno == EPERM; }

std::optional<int64_t> MostMappings() { return std::nullopt; }

void* MapZeros(size_t size) {
  return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

bool Reserve(int fd, int64_t size) { return ftruncate(fd, size) == 0; }

void NameThisThread(const std::string& /*name*/) {}
void PreferHugePages(void* /*start*/, size_t /*size*/) {}
void ReleaseFreeMemory() {}
void StartWriteBack(int /*fd*/, int64_t /*offset*/) {}
void Discard(int /*fd*/, int64_t /*offset*/, int64_t /*size*/) {}

}  // namespace rowtree::platform
