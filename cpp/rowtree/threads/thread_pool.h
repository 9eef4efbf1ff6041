// Thread pools, including the compute pool that all the iterators of a process share.
#pragma once

#include <functional>
#include <memory>

#include "rowtree/base/status.h"
#include "rowtree/threads/thread_group.h"

namespace rowtree {

inline constexpr int kMaxThreads = 1024;

// Starts tasks in the order of submission, on at most `threads` threads that it creates on demand.
// Any thread may submit. The destructor drops the tasks that have not started, and may leave the
// others running, so a task must own everything that it touches.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);

  int size() const { return size_; }
  bool stopped() const { return threads_.stop_requested(); }
  void Submit(std::function<void()> task);

 private:
  struct Queue;

  int size_;
  std::shared_ptr<Queue> queue_;
  ThreadGroup threads_;
};

// Returns the shared pool for CPU work. To rule out deadlock, its tasks must never wait for a
// user's function or for a task that has not started. They may wait for the GIL.
std::shared_ptr<ThreadPool> ComputePool();

// Returns the size of the compute pool, which by default is UsableCpus().
int NumThreads();
// Changes that size for new iterators. Running ones keep the pool that they have.
Status SetNumThreads(int64_t threads);

// Calls `work(i)` for each i in [0, count) on a private pool, so `work` may block. It returns the
// failure with the lowest i without waiting for later calls, so `work` must own what it touches.
Status ParallelFor(int64_t count, const std::function<Status(int64_t)>& work);

}  // namespace rowtree
