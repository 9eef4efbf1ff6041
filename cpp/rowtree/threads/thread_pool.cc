#include "rowtree/threads/thread_pool.h"

#include <atomic>
#include <deque>

#include "rowtree/base/cpu.h"
#include "rowtree/threads/fork.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {

struct ThreadPool::Queue {
  std::mutex mutex;
  std::condition_variable_any filled;
  std::deque<std::function<void()>> tasks;
  size_t idle = 0;

  void Serve() {
    const std::stop_token stop = StopScope::Innermost();
    std::unique_lock lock(mutex);
    while (true) {
      ++idle;
      // Bounded, like every other wait, so that a lost wake-up costs a second and not the run.
      filled.wait_for(lock, stop, std::chrono::seconds(1), [&] { return !tasks.empty(); });
      --idle;
      if (stop.stop_requested()) return;
      if (tasks.empty()) continue;
      std::function<void()> task = std::move(tasks.front());
      tasks.pop_front();
      lock.unlock();
      std::exchange(task, nullptr)();
      lock.lock();
    }
  }
};

ThreadPool::ThreadPool(int threads) : size_(threads), queue_(std::make_shared<Queue>()) {}

void ThreadPool::Submit(std::function<void()> task) {
  {
    const std::scoped_lock lock(queue_->mutex);
    if (queue_->tasks.size() >= queue_->idle && std::cmp_less(threads_.size(), size_)) {
      threads_.Spawn("pool", [queue = queue_] { queue->Serve(); });
    }
    queue_->tasks.push_back(std::move(task));
  }
  queue_->filled.notify_one();
}

namespace {

std::atomic<int> chosen_threads = 0;

struct SharedPool {
  std::mutex mutex;
  std::shared_ptr<ThreadPool> pool;
};

}  // namespace

std::shared_ptr<ThreadPool> ComputePool() {
  const int threads = NumThreads();
  auto& shared = ProcessLocal<SharedPool>();
  const std::scoped_lock lock(shared.mutex);
  if (!shared.pool || shared.pool->size() != threads || shared.pool->stopped()) {
    shared.pool = std::make_shared<ThreadPool>(threads);
  }
  return shared.pool;
}

int NumThreads() {
  if (chosen_threads == 0) chosen_threads = std::min(UsableCpus(), kMaxThreads);
  return chosen_threads;
}

Status SetNumThreads(int64_t threads) {
  if (threads < 1 || threads > kMaxThreads) {
    return Status::Invalid("the number of threads must be 1 to ", kMaxThreads, ", not ", threads);
  }
  chosen_threads = static_cast<int>(threads);
  return {};
}

Status ParallelFor(int64_t count, const std::function<Status(int64_t)>& work) {
  struct Progress {
    std::mutex mutex;
    std::condition_variable_any changed;
    std::vector<std::optional<Status>> outcomes;
  };
  const auto progress = std::make_shared<Progress>();
  progress->outcomes.resize(count);
  ThreadPool pool(NumThreads());
  for (int64_t i = 0; i < count; ++i) {
    pool.Submit([progress, work, i] {
      Status status = Guarded([&] { return work(i); });
      const std::scoped_lock lock(progress->mutex);
      progress->outcomes[i] = std::move(status);
      progress->changed.notify_one();
    });
  }
  std::unique_lock lock(progress->mutex);
  for (const std::optional<Status>& outcome : progress->outcomes) {
    RT_TRY(Wait(progress->changed, lock, [&] { return outcome || pool.stopped(); }));
    RT_TRY(outcome.value_or(Status::Cancelled()));
  }
  return {};
}

}  // namespace rowtree
