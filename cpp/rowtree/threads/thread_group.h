// Starting and stopping threads. Every thread of the engine starts here.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

namespace rowtree {

// Owns threads that stop together. A user's function may never return, so threads that are slow to
// stop are detached. Their work must therefore own everything that it touches.
class ThreadGroup {
 public:
  ThreadGroup();
  ThreadGroup(const ThreadGroup&) = delete;
  ThreadGroup& operator=(const ThreadGroup&) = delete;
  // Requests a stop, and waits for the threads for at most a quarter of a second.
  ~ThreadGroup();

  // Runs `work` on a new thread, which tools such as `top` show by its `role`. Calls must not
  // overlap with each other or with `size`.
  void Spawn(const std::string& role, std::function<void()> work);
  // Makes CheckInterrupt fail on the group's threads, and does not wait. Any thread may call it.
  void RequestStop() { stop_.request_stop(); }
  bool stop_requested() const { return stop_.stop_requested(); }
  size_t size() const { return threads_.size(); }

  class Counter;

 private:
  std::stop_source stop_;
  std::shared_ptr<Counter> running_;
  std::vector<std::thread> threads_;
};

// Makes this thread run `cleanup` after its work. If no ThreadGroup started the thread, it does
// nothing and returns false.
bool AtThreadEnd(std::function<void()> cleanup);

// Stops the threads of every group, and waits at most two seconds. The host calls it at shutdown.
void StopAllThreads();

}  // namespace rowtree
