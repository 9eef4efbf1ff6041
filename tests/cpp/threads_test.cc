#include <atomic>
#include <latch>
#include <set>

#include "rowtree/threads/interrupt.h"
#include "rowtree/threads/thread_pool.h"
#include "testing.h"

namespace rowtree {
namespace {

using namespace std::chrono_literals;

Status WaitForInterrupt() {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  return Wait(never, lock, [] { return false; });
}

// While it lives, the host's check fails, as after Ctrl-C.
struct HostInterrupt {
  HostInterrupt() {
    SetHostInterruptCheck([] { return Status::Misuse("Ctrl-C"); });
  }
  ~HostInterrupt() { SetHostInterruptCheck(nullptr); }
};

TEST(Interrupt, ComesFromAnyEnclosingScope) {
  std::stop_source outer;
  {
    const StopScope outer_scope(outer.get_token());
    const StopScope inner_scope({});
    EXPECT_OK(CheckInterrupt());
    outer.request_stop();
    EXPECT_FAILS(WaitForInterrupt(), kCancelled, "");
  }
  EXPECT_OK(CheckInterrupt());
}

TEST(Interrupt, ComesFromTheHostOnlyOnItsThreads) {
  const HostInterrupt interrupt;
  EXPECT_FAILS(WaitForInterrupt(), kMisuse, "Ctrl-C");
  ThreadGroup group;
  std::latch done(1);
  group.Spawn("test", [&] {
    EXPECT_OK(CheckInterrupt());
    done.count_down();
  });
  done.wait();
}

TEST(ThreadGroup, InterruptsAndCleansUp) {
  const auto cleaned = std::make_shared<std::latch>(3);
  {
    ThreadGroup group;
    for (int i = 0; i < 3; ++i) {
      group.Spawn("test", [cleaned] {
        EXPECT_TRUE(AtThreadEnd([cleaned] { cleaned->count_down(); }));
        EXPECT_FAILS(WaitForInterrupt(), kCancelled, "");
      });
    }
  }
  cleaned->wait();
  EXPECT_FALSE(AtThreadEnd([] {}));
}

TEST(ThreadGroup, LeavesAStuckThreadBehind) {
  const auto release = std::make_shared<std::latch>(1);
  const auto start = std::chrono::steady_clock::now();
  ThreadGroup().Spawn("test", [release] { release->wait(); });
  EXPECT_LT(std::chrono::steady_clock::now() - start, 5s);
  release->count_down();
}

TEST(ThreadPool, StartsTasksInOrder) {
  std::vector<int> order;
  std::latch done(100);
  ThreadPool pool(1);
  for (int i = 0; i < 100; ++i) {
    pool.Submit([&, i] {
      order.push_back(i);
      done.count_down();
    });
  }
  done.wait();
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

TEST(ThreadPool, UsesAllItsThreadsAndNoMore) {
  std::vector<std::thread::id> ids(12);
  std::latch together(3);
  std::latch done(12);
  ThreadPool pool(3);
  for (int i = 0; i < 12; ++i) {
    pool.Submit([&, i] {
      if (i < 3) together.arrive_and_wait();
      ids[i] = std::this_thread::get_id();
      done.count_down();
    });
  }
  done.wait();
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 3);
}

// Runs each test with four threads, however many CPUs there are.
class FourThreads : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK(SetNumThreads(4)); }
  void TearDown() override { ASSERT_OK(SetNumThreads(before_)); }

 private:
  int before_ = NumThreads();
};

TEST_F(FourThreads, ComputePoolIsReplacedWhenResizedOrStopped) {
  const auto first = ComputePool();
  EXPECT_EQ(ComputePool(), first);
  EXPECT_FAILS(SetNumThreads(0), kInvalid, "not 0");
  ASSERT_OK(SetNumThreads(3));
  const auto second = ComputePool();
  EXPECT_EQ(second->size(), 3);
  second->Submit([] {});
  StopAllThreads();
  EXPECT_TRUE(second->stopped());
  EXPECT_FALSE(ComputePool()->stopped());
}

TEST_F(FourThreads, ParallelForCallsEachOnce) {
  std::vector<int> calls(500);
  ASSERT_OK(ParallelFor(500, [&](int64_t i) { return ++calls[i], Status(); }));
  EXPECT_EQ(calls, std::vector(500, 1));
  EXPECT_OK(ParallelFor(0, [](int64_t) { return Status::Invalid("called"); }));
}

TEST_F(FourThreads, ParallelForGivesTheLowestFailure) {
  const auto fail_late = [](int64_t i) {
    if (i == 1) std::this_thread::sleep_for(20ms);
    return i == 0 ? Status() : Status::Invalid("task ", i, ".");
  };
  EXPECT_FAILS(ParallelFor(50, fail_late), kInvalid, "task 1.");
  EXPECT_FAILS(ParallelFor(1, [](int64_t) -> Status { throw std::bad_alloc(); }), kOutOfMemory, "");
}

TEST_F(FourThreads, ParallelForCanBeInterrupted) {
  const HostInterrupt interrupt;
  EXPECT_FAILS(ParallelFor(50, [](int64_t) { return WaitForInterrupt(); }), kMisuse, "Ctrl-C");
}

TEST_F(FourThreads, TurnstileAdmitsOnlyItsPlaces) {
  Semaphore semaphore(2);
  std::atomic<int> inside = 0;
  const auto work = [&] {
    const int company = ++inside;
    std::this_thread::sleep_for(1ms);
    --inside;
    return company <= 2 ? Status() : Status::Misuse(company, " inside");
  };
  EXPECT_OK(ParallelFor(40, [&](int64_t) { return semaphore.Run(work); }));
}

}  // namespace
}  // namespace rowtree
