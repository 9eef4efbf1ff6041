#include "rowtree/io/mapping.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "rowtree/io/mapping_limit.h"
#include "rowtree/platform/platform.h"
#include "rowtree/threads/fork.h"

namespace rowtree {

// The signal handler reads these without a lock, so they are used again but never freed.
struct Mapping::Region {
  std::atomic<const char*> begin = nullptr;
  std::atomic<const char*> end = nullptr;
  std::atomic<bool> faulted = false;
  Region* next = nullptr;
  Region* next_unused = nullptr;
};

namespace {

std::atomic<Mapping::Region*> all_regions = nullptr;
Mapping::Region* unused_regions = nullptr;  // Guarded by SharedStateMutex.
struct sigaction previous_action;
std::atomic<pthread_t> passing_on;  // The thread that is in the previous handler.
const uintptr_t kPageSize = sysconf(_SC_PAGESIZE);

bool ReplaceWithZeros(char* address) {
  for (Mapping::Region* region = all_regions; region != nullptr; region = region->next) {
    const char* begin = region->begin;
    const char* end = region->end;
    if (begin == nullptr || address < begin || address >= end || begin != region->begin) continue;
    region->faulted = true;
    char* page = address - (reinterpret_cast<uintptr_t>(address) % kPageSize);
    constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    return mmap(page, end - page, PROT_READ, kFlags, -1, 0) != MAP_FAILED;
  }
  return false;
}

void OnBusError(int number, siginfo_t* info, void* context) {
  const bool fault = info->si_code > 0 && info->si_code != SI_USER;  // Not from kill or raise.
  if (fault && ReplaceWithZeros(static_cast<char*>(info->si_addr))) return;
  const auto handler = previous_action.sa_handler;
  if (handler == SIG_IGN && !fault) return;
  // A handler that came after ours passes the signal back here.
  if (handler == SIG_DFL || handler == SIG_IGN ||
      passing_on.exchange(pthread_self()) == pthread_self()) {
    (void)std::signal(number, SIG_DFL);
    (void)std::raise(number);
  } else if ((previous_action.sa_flags & SA_SIGINFO) != 0) {
    previous_action.sa_sigaction(number, info, context);
  } else {
    handler(number);
  }
  passing_on = pthread_t();
}

Mapping::Region* ClaimRegion() {
  const std::scoped_lock lock(SharedStateMutex());
  if (unused_regions != nullptr) return std::exchange(unused_regions, unused_regions->next_unused);
  auto* region = new Mapping::Region;
  region->next = all_regions;
  all_regions = region;
  return region;
}

}  // namespace

void Mapping::CatchFaults() {
  const std::scoped_lock lock(SharedStateMutex());
  struct sigaction action{};
  sigaction(SIGBUS, nullptr, &action);
  if (action.sa_sigaction == OnBusError) return;
  previous_action = action;
  action = {};
  action.sa_sigaction = OnBusError;
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
  sigaction(SIGBUS, &action, nullptr);
}

Result<std::shared_ptr<const Mapping>> Mapping::Make(int fd, size_t size, std::string_view path) {
  std::shared_ptr<Mapping> mapping(new Mapping);
  if (size == 0) return mapping;
  // FUSE refuses MAP_SHARED under direct_io. Pages that are never written are shared all the same.
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (address == MAP_FAILED) return Status::FromErrno("map", path);
  CountMappings(+1);
  CatchFaults();
  mapping->bytes_ = {static_cast<const char*>(address), size};
  mapping->region_ = ClaimRegion();
  mapping->region_->faulted = false;
  mapping->region_->end = static_cast<const char*>(address) + size;
  mapping->region_->begin = static_cast<const char*>(address);
  return mapping;
}

Result<std::shared_ptr<const Mapping>> Mapping::MakeBlank(size_t size, std::string_view path) {
  std::shared_ptr<Mapping> mapping(new Mapping);
  if (size == 0) return mapping;
  void* address = platform::MapZeros(size);
  if (address == MAP_FAILED) return Status::FromErrno("find memory for", path);
  mapping->bytes_ = {static_cast<const char*>(address), size};
  return mapping;
}

Mapping::~Mapping() {
  if (region_ != nullptr) region_->begin = nullptr;
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
  if (region_ == nullptr) return;
  CountMappings(-1);
  const std::scoped_lock lock(SharedStateMutex());
  region_->next_unused = std::exchange(unused_regions, region_);
}

bool Mapping::faulted() const { return region_ != nullptr && region_->faulted; }

}  // namespace rowtree
