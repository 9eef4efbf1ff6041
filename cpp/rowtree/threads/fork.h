// Shared state that stays usable in a child of fork(), where only the forking thread exists.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace rowtree {

// Returns a number that goes up by one in each forked child.
uint64_t ForkGeneration();

// fork() waits until this is free, so the state that it guards is consistent in the child. Hold it
// briefly, and take no other lock meanwhile.
std::mutex& SharedStateMutex();

// A lazily computed value that any thread may get or set. Threads may race to compute it: none
// waits for another's work, which could be cancelled or lost in a fork.
template <typename T>
class Memo {
 public:
  // Returns null until the value is set. The pointer is valid as long as the Memo.
  const T* Get() const {
    const std::scoped_lock lock(SharedStateMutex());
    return value_ ? &*value_ : nullptr;
  }

  // Stores `value` unless one is stored already, and returns the stored one.
  const T* Set(T value) const {
    const std::scoped_lock lock(SharedStateMutex());
    if (!value_) value_ = std::move(value);
    return &*value_;
  }

 private:
  mutable std::optional<T> value_;
};

// Lets the concurrent users in one process share one `T`, which is destroyed when the last of them
// drops it. Any thread may call it.
template <typename T>
class SharedWhileUsed {
 public:
  // Returns the instance that is in use. If there is none, `fresh` becomes that instance.
  std::shared_ptr<T> Join(const std::shared_ptr<T>& fresh) const {
    const std::scoped_lock lock(SharedStateMutex());
    const bool forked = std::exchange(generation_, ForkGeneration()) != ForkGeneration();
    if (std::shared_ptr<T> used = forked ? nullptr : used_.lock()) return used;
    used_ = fresh;
    return fresh;
  }

 private:
  mutable std::weak_ptr<T> used_;
  mutable uint64_t generation_ = 0;
};

// Returns this process's one `T`, which is never destroyed. A forked child gets a new one.
template <typename T>
T& ProcessLocal() {
  static T* instance = nullptr;
  static uint64_t generation = 0;
  const std::scoped_lock lock(SharedStateMutex());
  if (instance == nullptr || generation != ForkGeneration()) {
    instance = new T;
    generation = ForkGeneration();
  }
  return *instance;
}

}  // namespace rowtree
