#include "rowtree/engine/execution/stage.h"

#include <ctime>

#include "rowtree/engine/execution/read_ahead.h"
#include "rowtree/threads/interrupt.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree {
namespace {

struct Job {
  enum class State : uint8_t {
    kStarted,    // It is running, or in the pool's queue.
    kPostponed,  // It is what another job left over, or there was no memory for it.
    kDone,
  };

  Rows rows;        // Its input, and then its output.
  Status status;    // What follows the rows.
  size_t step = 0;  // The kernels before this one have run already.
  bool last = false;
  State state = State::kStarted;
  ReadAhead::Claim claim;
  // The rows of the input that were cut before it. It is unset for the later parts of a split job.
  std::optional<int64_t> start = std::nullopt;
};

// Notes where each job begins, among the stage's rows and among its input's.
class JobTrail {
 public:
  JobTrail(const Context& context, const std::optional<Checkpoint>& from)
      : trail_(context.trail),
        row_(from ? from->row : 0),
        first_input_row_(from ? from->inputs[0] : 0),
        notes_(from.has_value()) {}

  // Call it for each job that is done, in order.
  void Add(const Job& job) {
    if (notes_ && job.start) trail_.Note({row_, {first_input_row_ + *job.start}});
    row_ += job.rows.size();
  }

 private:
  Trail trail_;
  int64_t row_;
  int64_t first_input_row_;
  bool notes_;
};

using JobPtr = std::shared_ptr<Job>;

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
    job.start = std::exchange(cut_, cut_ + job.rows.size());
    if (job.last) input_.reset();
    return job;
  }

 private:
  ReaderPtr input_;
  int64_t granule_;
  Rows held_;
  int64_t cut_ = 0;
};

class InlineStage : public RowReader {
 public:
  InlineStage(ReaderPtr input, KernelChain chain, JobTrail trail)
      : cutter_(std::move(input), chain.granule()),
        chain_(std::move(chain)),
        trail_(std::move(trail)) {}

  Status Next(int64_t max_rows, Rows* out) override {
    while (job_.rows.empty() && job_.status.ok() && !job_.last) {
      job_ = cutter_.Next(MultiplyCounts(max_rows, chain_.granule()));
      job_.status = chain_.Run(std::exchange(job_.rows, {}), job_.status, &job_.rows);
      trail_.Add(job_);
    }
    if (job_.rows.empty()) return job_.status;
    out->Append(job_.rows.TakeFront(max_rows));
    return {};
  }

 private:
  JobCutter cutter_;
  KernelChain chain_;
  JobTrail trail_;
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
        threads_(threads),
        stages_(context.stages),
        number_(++*stages_),
        profile_(context.profile),
        read_ahead_(chain_.granule(), threads, chain_.workers() > 0) {}

  // Returns how many stages the tree had once this one was made.
  int number() const { return number_; }

  // Without a pool, the jobs run on this thread.
  Status Feed(ReaderPtr input, ThreadPool* pool) {
    JobCutter cutter(std::move(input), chain_.granule());
    for (bool last = false;;) {
      std::unique_lock lock(mutex_);
      // Waking costs more than cutting a job, so it sleeps until half of the spare jobs are taken.
      wakes_at_ = (jobs_.size() + threads_ + 1) / 2;
      RT_TRY(Wait(room_, lock, [&] {
        return failed_ || (postponed_ > 0 ? MayResume() : last || read_ahead_.HasRoom(stages()));
      }));
      if (failed_ || (last && postponed_ == 0)) return {};
      if (postponed_ > 0) {
        const JobPtr job = Resume();
        lock.unlock();
        Submit(job, pool);
        continue;
      }
      const int64_t rows = read_ahead_.JobRows(stages());
      lock.unlock();

      const auto job = std::make_shared<Job>(cutter.Next(rows));
      RT_TRY(CheckInterrupt());
      last = job->last;
      const int64_t bytes = job->rows.ByteSize();
      lock.lock();
      job->claim = read_ahead_.Start(job->rows.size(), bytes);
      jobs_.push_back(job);
      ++started_;
      lock.unlock();
      Submit(job, pool);
    }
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

  Result<Job> Take(ThreadPool* pool) {
    const Timer waiting(profile_.get());
    std::unique_lock lock(mutex_);
    RT_TRY(Wait(finished_, lock, [&] {
      return FirstIsDone() || !aborted_.ok() || (pool != nullptr && pool->stopped());
    }));
    if (!FirstIsDone()) return aborted_.ok() ? Status::Cancelled() : aborted_;
    Job job = std::move(*jobs_.front());
    jobs_.pop_front();
    read_ahead_.Take(job.claim);
    // The feeder cannot be relied on for this, since it may be waiting for its input.
    while (pool != nullptr && postponed_ > 0 && MayResume()) Submit(Resume(), pool);
    const bool wakes = postponed_ > 0 || jobs_.size() <= wakes_at_;
    lock.unlock();
    if (wakes) room_.notify_one();
    return job;
  }

 private:
  int stages() const { return std::max(stages_->load(), 1); }
  bool FirstIsDone() const { return !jobs_.empty() && jobs_.front()->state == Job::State::kDone; }

  int64_t IndexOf(const JobPtr& job) const { return std::ranges::find(jobs_, job) - jobs_.begin(); }
  int64_t FirstPostponed() const {
    return std::ranges::find(jobs_, Job::State::kPostponed, &Job::state) - jobs_.begin();
  }

  bool MayResume() const {
    const int64_t index = FirstPostponed();
    return index == 0 || (started_ <= threads_ && read_ahead_.MayRun(index, started_, stages()));
  }

  // Starts the first postponed job, cut down to the size that suits the latest rows.
  JobPtr Resume() {
    const int64_t index = FirstPostponed();
    JobPtr job = jobs_[index];
    if (const int64_t most = read_ahead_.JobRows(stages());
        job->step == 0 && job->rows.size() > most) {
      Rows front = job->rows.TakeFront(most);
      Postpone({std::exchange(job->rows, std::move(front)), std::exchange(job->status, {})}, job);
    }
    job->state = Job::State::kStarted;
    --postponed_;
    ++started_;
    return job;
  }

  // Makes a job of `work`, which was the end of `job`.
  void Postpone(KernelChain::Work work, const JobPtr& job) {
    const ReadAhead::Claim claim =
        read_ahead_.Split(work.step == 0 ? work.rows.size() : 0, &job->claim);
    jobs_.insert(
        jobs_.begin() + IndexOf(job) + 1,
        std::make_shared<Job>(Job{std::move(work.rows), std::move(work.cut), work.step,
                                  std::exchange(job->last, false), Job::State::kPostponed, claim}));
    ++postponed_;
  }

  void Submit(const JobPtr& job, ThreadPool* pool) {
    if (pool == nullptr) return Run(job);
    pool->Submit([self = shared_from_this(), job] { self->Run(job); });
  }

  void Run(const JobPtr& job) {
    std::unique_lock lock(mutex_);
    if (!aborted_.ok()) return;
    if (!chain_.empty() && !read_ahead_.MayRun(IndexOf(job), running_, stages())) {
      job->state = Job::State::kPostponed;
      ++postponed_;
      --started_;
      return;
    }
    ++running_;
    const int64_t budget = read_ahead_.JobBytes(stages());
    lock.unlock();

    std::deque<KernelChain::Work> left;
    const ReadAhead::Cost cost = RunKernels(budget, job.get(), &left);

    lock.lock();
    for (; !left.empty(); left.pop_back()) Postpone(std::move(left.back()), job);
    const bool had_room = read_ahead_.HasRoom(stages());
    read_ahead_.Finish(cost, &job->claim);
    job->state = Job::State::kDone;
    --running_;
    --started_;
    failed_ |= !job->status.ok();
    const bool awaited = job == jobs_.front();
    // The first jobs show what rows cost, and so how many more may run.
    const bool wakes = postponed_ > 0 || (!had_room && std::cmp_less_equal(jobs_.size(), threads_));
    lock.unlock();
    if (awaited) finished_.notify_one();
    if (wakes) room_.notify_one();
  }

  ReadAhead::Cost RunKernels(int64_t budget, Job* job, std::deque<KernelChain::Work>* left) const {
    const Timer running(profile_.get());
    const auto wall = std::chrono::steady_clock::now();
    const auto cpu = ThreadCpuTime();
    int64_t used_bytes = job->rows.ByteSize();
    int64_t columns = 0;
    job->status = chain_.RunWithin(budget, {std::exchange(job->rows, {}), job->status, job->step},
                                   &job->rows, left, &columns);
    int64_t made_bytes = job->rows.ByteSize();
    for (const KernelChain::Work& work : *left) {
      if (work.step == 0) {
        used_bytes -= work.rows.ByteSize();
      } else {
        made_bytes += work.rows.ByteSize();
      }
    }
    return {std::max(used_bytes, made_bytes), columns, ThreadCpuTime() - cpu,
            std::chrono::steady_clock::now() - wall};
  }

  const KernelChain chain_;
  const int threads_;
  const std::shared_ptr<std::atomic<int>> stages_;
  const int number_;
  const std::shared_ptr<Profile> profile_;

  mutable std::mutex mutex_;  // Guards the rest, and a job's `state`, `last` and `claim`.
  std::condition_variable_any finished_;
  std::condition_variable_any room_;
  std::deque<JobPtr> jobs_;
  size_t wakes_at_ = 0;  // The feeder is woken once only so many are left.
  int postponed_ = 0;
  int started_ = 0;
  int running_ = 0;  // Those of `started_` that have left the pool's queue.
  ReadAhead read_ahead_;
  bool failed_ = false;
  Status aborted_;
};

std::shared_ptr<ThreadPool> PoolFor(const KernelChain& chain) {
  if (chain.empty() || chain.workers() == 1) return nullptr;
  return chain.workers() == 0 ? ComputePool() : std::make_shared<ThreadPool>(chain.workers());
}

class ThreadedStage : public RowReader {
 public:
  ThreadedStage(ReaderPtr input, KernelChain chain, const Context& context, JobTrail trail)
      : input_(std::move(input)),
        trail_(std::move(trail)),
        pool_(PoolFor(chain)),
        queue_(std::make_shared<JobQueue>(std::move(chain), pool_ ? pool_->size() : 1, context)) {}

  ~ThreadedStage() override { queue_->Close(); }

  bool Ready() const override { return !job_.rows.empty() || queue_->Ready(); }

  Status Next(int64_t max_rows, Rows* out) override {
    if (input_) StartFeeder();
    while (job_.rows.empty() && job_.status.ok() && !job_.last) {
      RT_ASSIGN(job_, queue_->Take(pool_.get()));
      trail_.Add(job_);
      if (job_.rows.empty()) RT_TRY(CheckInterrupt());
    }
    if (job_.rows.empty()) return job_.status;
    out->Append(job_.rows.TakeFront(max_rows));
    return {};
  }

 private:
  void StartFeeder() {
    const auto input = std::make_shared<ReaderPtr>(std::move(input_));  // A task must be copyable.
    feeder_.Spawn(Cat("stage", queue_->number()), [queue = queue_, pool = pool_, input] {
      Status status = Guarded([&] { return queue->Feed(std::move(*input), pool.get()); });
      if (!status.ok()) queue->Abort(std::move(status));
    });
  }

  ReaderPtr input_;  // Until the feeder has it.
  JobTrail trail_;
  std::shared_ptr<ThreadPool> pool_;
  std::shared_ptr<JobQueue> queue_;
  Job job_;
  ThreadGroup feeder_;
};

}  // namespace

ReaderPtr MakeStage(ReaderPtr input, KernelChain chain, const Context& context,
                    const std::optional<Checkpoint>& from) {
  JobTrail trail(context, from);
  if (context.serial || context.purpose == Purpose::kProbe) {
    return std::make_unique<InlineStage>(std::move(input), std::move(chain), std::move(trail));
  }
  return std::make_unique<ThreadedStage>(std::move(input), std::move(chain), context,
                                         std::move(trail));
}

}  // namespace rowtree
