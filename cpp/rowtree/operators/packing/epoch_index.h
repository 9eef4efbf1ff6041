// A sparse index of each epoch's rows, which grows only as far as it is asked.
#pragma once

#include <deque>

#include "rowtree/threads/fork.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {

// Any number of threads may use it at once.
template <typename Entry>
class EpochIndex {
 public:
  // Returns the last entry of which `before(entry)` holds, or else `first`. `key` tells the epochs
  // apart. `extend(last, count)` returns the entries after the last of `count`, or none at the end.
  Result<Entry> Find(uint64_t key, const Entry& first, const auto& before,
                     const auto& extend) const {
    const std::shared_ptr<Epoch> epoch = EpochOf(key, first);
    std::deque<Entry>& entries = epoch->entries;
    const auto covers = [&] { return epoch->whole || !before(entries.back()); };
    const auto grow = [&]() -> Status {
      std::unique_lock lock(SharedStateMutex());
      if (covers()) return {};
      const Entry last = entries.back();
      const int64_t count = std::ssize(entries);
      lock.unlock();
      RT_ASSIGN(const std::vector<Entry> more, extend(last, count));
      lock.lock();
      entries.insert(entries.end(), more.begin(), more.end());
      epoch->whole = more.empty();
      return {};
    };
    while (true) {
      if (const std::scoped_lock lock(SharedStateMutex()); covers()) {
        return *std::prev(std::partition_point(entries.begin() + 1, entries.end(), before));
      }
      RT_TRY(CheckInterrupt());
      RT_TRY(epoch->growing.Join(std::make_shared<Semaphore>(1))->Run(grow));
    }
  }

 private:
  struct Epoch {
    uint64_t key = 0;
    std::deque<Entry> entries;
    bool whole = false;
    SharedWhileUsed<Semaphore> growing;
  };

  std::shared_ptr<Epoch> EpochOf(uint64_t key, const Entry& first) const {
    constexpr size_t kMostEpochs = 3;  // Reading ahead and a shuffle buffer straddle two.
    const std::scoped_lock lock(SharedStateMutex());
    for (const std::shared_ptr<Epoch>& epoch : epochs_) {
      if (epoch->key == key) return epoch;
    }
    if (epochs_.size() == kMostEpochs) epochs_.pop_front();
    return epochs_.emplace_back(std::make_shared<Epoch>(Epoch{key, {first}}));
  }

  mutable std::deque<std::shared_ptr<Epoch>> epochs_;  // SharedStateMutex guards them all.
};

}  // namespace rowtree
