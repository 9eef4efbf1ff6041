#include "rowtree/threads/thread_group.h"

#include "rowtree/platform/platform.h"
#include "rowtree/threads/fork.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {

class ThreadGroup::Counter {
 public:
  void Add(int change) {
    const std::scoped_lock lock(mutex_);
    count_ += change;
    if (count_ <= 0) drained_.notify_all();
  }

  bool WaitForZero(std::chrono::milliseconds timeout) {
    std::unique_lock lock(mutex_);
    return drained_.wait_for(lock, timeout, [&] { return count_ == 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable drained_;
  int count_ = 0;
};

namespace {

struct AllThreads {
  ThreadGroup::Counter running;
  std::mutex mutex;
  std::stop_source stop;  // Guarded by `mutex`: each shutdown leaves a new one.

  std::stop_token token() {
    const std::scoped_lock lock(mutex);
    return stop.get_token();
  }
};

thread_local std::vector<std::function<void()>>* cleanups = nullptr;

void RunThread(std::function<void()> work, std::stop_source stop, const std::stop_token& shutdown) {
  const std::stop_callback link(shutdown, [&] { stop.request_stop(); });
  const StopScope scope(stop.get_token(), /*engine_thread=*/true);
  std::vector<std::function<void()>> at_end;
  cleanups = &at_end;
  work();
  work = nullptr;
  for (const auto& cleanup : at_end) cleanup();
  cleanups = nullptr;
}

}  // namespace

ThreadGroup::ThreadGroup() : running_(std::make_shared<Counter>()) {}

ThreadGroup::~ThreadGroup() {
  RequestStop();
  const bool ended = running_->WaitForZero(std::chrono::milliseconds(250));
  for (std::thread& thread : threads_) ended ? thread.join() : thread.detach();
}

void ThreadGroup::Spawn(const std::string& role, std::function<void()> work) {
  auto& all = ProcessLocal<AllThreads>();
  const auto count = [&all, running = running_](int change) {
    running->Add(change);
    all.running.Add(change);
  };
  count(+1);
  try {
    threads_.emplace_back(
        [count, role, work = std::move(work), stop = stop_, shutdown = all.token()]() mutable {
          platform::NameThisThread("rowtree-" + role);
          RunThread(std::move(work), stop, shutdown);
          count(-1);
        });
  } catch (...) {
    count(-1);
    throw;
  }
}

bool AtThreadEnd(std::function<void()> cleanup) {
  if (cleanups != nullptr) cleanups->push_back(std::move(cleanup));
  return cleanups != nullptr;
}

void StopAllThreads() {
  auto& all = ProcessLocal<AllThreads>();
  std::unique_lock lock(all.mutex);
  std::stop_source stop = all.stop;
  lock.unlock();
  stop.request_stop();
  all.running.WaitForZero(std::chrono::seconds(2));
  lock.lock();
  all.stop = std::stop_source();
}

}  // namespace rowtree
