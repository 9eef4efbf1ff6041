#include "rowtree/engine/stage.h"

#include <ctime>

#include "rowtree/core/interrupt.h"
#include "rowtree/core/thread_pool.h"
#include "rowtree/engine/pace.h"

namespace rowtree {
namespace {

struct Job {
  Rows rows;      // Its input, and then its output.
  Status status;  // What follows the rows.
  bool last = false;
  bool done = false;
  Pace::Claim claim;
};

// Cuts a reader's rows into jobs of whole granules.
class JobCutter {
 public:
  JobCutter(ReaderPtr input, int64_t granule) : input_(std::move(input)), granule_(granule) {}

  // Waits for one granule, but not for all of `most_rows`.
  Job Next(int64_t most_rows) {
    constexpr int64_t kMostRowsAtOnce = 1 << 16;
    Job job;
    while (!job.last && held_.size() < granule_) {
      const int64_t before = held_.size();
      job.status = Guarded([&]() -> Status {
        RT_TRY(CheckInterrupt());
        return input_->Next(std::min(most_rows - before, kMostRowsAtOnce), &held_);
      });
      job.last = !job.status.ok() || held_.size() == before;
    }
    job.rows = held_.TakeFront(job.last ? held_.size() : held_.size() / granule_ * granule_);
    if (job.last) input_.reset();
    return job;
  }

 private:
  ReaderPtr input_;
  int64_t granule_;
  Rows held_;
};

class InlineStage : public RowReader {
 public:
  InlineStage(ReaderPtr input, KernelChain chain)
      : cutter_(std::move(input), chain.granule()), chain_(std::move(chain)) {}

  Status Next(int64_t max_rows, Rows* out) override {
    while (job_.rows.empty() && job_.status.ok() && !job_.last) {
      job_ = cutter_.Next(MultiplyCounts(max_rows, chain_.granule()));
      job_.status = chain_.Run(std::exchange(job_.rows, {}), job_.status, &job_.rows);
    }
    if (job_.rows.empty()) return job_.status;
    out->Append(job_.rows.TakeFront(max_rows));
    return {};
  }

 private:
  JobCutter cutter_;
  KernelChain chain_;
  Job job_;
};

std::chrono::nanoseconds ThreadCpuTime() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

// The jobs of one stage, in order. Its threads share it, and may outlive the stage.
class JobQueue : public std::enable_shared_from_this<JobQueue> {
 public:
  JobQueue(KernelChain chain, int threads, const Context& context)
      : chain_(std::move(chain)),
        stages_(context.stages),
        profile_(context.profile),
        pace_(chain_.granule(), threads, chain_.workers() > 0) {
    ++*stages_;
  }

  // Without a pool, the jobs run on this thread.
  Status Feed(ReaderPtr input, ThreadPool* pool) {
    JobCutter cutter(std::move(input), chain_.granule());
    for (bool last = false; !last;) {
      std::unique_lock lock(mutex_);
      RT_TRY(Wait(taken_, lock, [&] { return failed_ || pace_.HasRoom(stages()); }));
      if (failed_) break;
      const int64_t rows = pace_.JobRows(stages());
      lock.unlock();

      const auto job = std::make_shared<Job>(cutter.Next(rows));
      RT_TRY(CheckInterrupt());
      last = job->last;
      lock.lock();
      job->claim = pace_.Start(job->rows.size());
      jobs_.push_back(job);
      lock.unlock();
      if (pool == nullptr) {
        Run(job.get());
      } else {
        pool->Submit([self = shared_from_this(), job] { self->Run(job.get()); });
      }
    }
    return {};
  }

  // Gives up the jobs that are left, with `reason` in their place.
  void Abort(Status reason) {
    const std::scoped_lock lock(mutex_);
    aborted_ = std::move(reason);
    finished_.notify_one();
  }

  void Close() {
    Abort(Status::Cancelled());
    --*stages_;
  }

  bool Ready() const {
    const std::scoped_lock lock(mutex_);
    return FirstIsDone() && !jobs_.front()->rows.empty();
  }

  Result<Job> Take(const ThreadPool* pool) {
    const Timer waiting(profile_.get());
    std::unique_lock lock(mutex_);
    RT_TRY(Wait(finished_, lock, [&] {
      return FirstIsDone() || !aborted_.ok() || (pool != nullptr && pool->stopped());
    }));
    if (!FirstIsDone()) return aborted_.ok() ? Status::Cancelled() : aborted_;
    Job job = std::move(*jobs_.front());
    jobs_.pop_front();
    pace_.Take(job.claim);
    lock.unlock();
    taken_.notify_one();
    return job;
  }

 private:
  int stages() const { return std::max(stages_->load(), 1); }
  bool FirstIsDone() const { return !jobs_.empty() && jobs_.front()->done; }

  void Run(Job* job) {
    std::unique_lock lock(mutex_);
    if (!aborted_.ok()) return;
    lock.unlock();

    const Timer running(profile_.get());
    const auto wall = std::chrono::steady_clock::now();
    const auto cpu = ThreadCpuTime();
    const int64_t input_bytes = job->rows.ByteSize();
    int64_t columns = 0;
    job->status = chain_.Run(std::exchange(job->rows, {}), job->status, &job->rows, &columns);
    const Pace::Cost cost{std::max(input_bytes, job->rows.ByteSize()), columns,
                          ThreadCpuTime() - cpu, std::chrono::steady_clock::now() - wall};

    lock.lock();
    pace_.Finish(cost, &job->claim);
    job->done = true;
    failed_ |= !job->status.ok();
    const bool awaited = job == jobs_.front().get();
    lock.unlock();
    if (awaited) finished_.notify_one();
  }

  const KernelChain chain_;
  const std::shared_ptr<std::atomic<int>> stages_;
  const std::shared_ptr<Profile> profile_;

  mutable std::mutex mutex_;  // Guards the rest, and a job's `done` and `claim`.
  std::condition_variable_any finished_;
  std::condition_variable_any taken_;
  std::deque<std::shared_ptr<Job>> jobs_;
  Pace pace_;
  bool failed_ = false;
  Status aborted_;
};

std::shared_ptr<ThreadPool> PoolFor(const KernelChain& chain) {
  if (chain.empty() || chain.workers() == 1) return nullptr;
  return chain.workers() == 0 ? ComputePool() : std::make_shared<ThreadPool>(chain.workers());
}

class ThreadedStage : public RowReader {
 public:
  ThreadedStage(ReaderPtr input, KernelChain chain, const Context& context)
      : input_(std::move(input)),
        pool_(PoolFor(chain)),
        queue_(std::make_shared<JobQueue>(std::move(chain), pool_ ? pool_->size() : 1, context)) {}

  ~ThreadedStage() override { queue_->Close(); }

  bool Ready() const override { return !job_.rows.empty() || queue_->Ready(); }

  Status Next(int64_t max_rows, Rows* out) override {
    if (input_) StartFeeder();
    while (job_.rows.empty() && job_.status.ok() && !job_.last) {
      RT_ASSIGN(job_, queue_->Take(pool_.get()));
      if (job_.rows.empty()) RT_TRY(CheckInterrupt());
    }
    if (job_.rows.empty()) return job_.status;
    out->Append(job_.rows.TakeFront(max_rows));
    return {};
  }

 private:
  void StartFeeder() {
    const auto input = std::make_shared<ReaderPtr>(std::move(input_));  // A task must be copyable.
    feeder_.Spawn([queue = queue_, pool = pool_, input] {
      Status status = Guarded([&] { return queue->Feed(std::move(*input), pool.get()); });
      if (!status.ok()) queue->Abort(std::move(status));
    });
  }

  ReaderPtr input_;  // Until the feeder has it.
  std::shared_ptr<ThreadPool> pool_;
  std::shared_ptr<JobQueue> queue_;
  Job job_;
  ThreadGroup feeder_;
};

}  // namespace

ReaderPtr MakeStage(ReaderPtr input, KernelChain chain, const Context& context) {
  if (context.purpose == Purpose::kProbe) {
    return std::make_unique<InlineStage>(std::move(input), std::move(chain));
  }
  return std::make_unique<ThreadedStage>(std::move(input), std::move(chain), context);
}

}  // namespace rowtree
