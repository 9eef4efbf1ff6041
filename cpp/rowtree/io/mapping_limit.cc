#include "rowtree/io/mapping_limit.h"

#include "rowtree/platform/platform.h"

#include <atomic>

namespace rowtree {
namespace {

// Jobs may hold mappings that are no longer kept, so up to twice this many and a quarter are live.
int64_t ChooseMostKept() {
  constexpr int64_t kKernelDefault = 65530;
  constexpr int64_t kMost = 16384;
  const int64_t limit = platform::MostMappings().value_or(kKernelDefault);
  return limit >= kKernelDefault ? kMost : limit / 4;
}

const int64_t kMostMappingsKept = ChooseMostKept();
std::atomic<int64_t> live_mappings = 0;

}  // namespace

int64_t MostMappingsKept() { return kMostMappingsKept; }

bool TooManyMappings() {
  return live_mappings.load(std::memory_order_relaxed) > kMostMappingsKept * 5 / 4;
}

void CountMappings(int change) { live_mappings.fetch_add(change, std::memory_order_relaxed); }

}  // namespace rowtree
