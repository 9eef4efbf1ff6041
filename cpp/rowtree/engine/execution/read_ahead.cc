#include "rowtree/engine/execution/read_ahead.h"

#include <algorithm>
#include <atomic>

#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/io/download.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree {
namespace {

using std::chrono::milliseconds;

// A job is long enough to pay for waking threads, and small enough to share out evenly.
constexpr double kMostJobRows = 16384;
constexpr int64_t kMostJobBytes = 4 << 20;
// A job may make this many times the bytes that it aims at, since rows vary.
constexpr int64_t kBudgetSlack = 2;
constexpr milliseconds kNativeJobCpu{1};
constexpr milliseconds kUserJobCpu{20};
// Each column costs a job some time however few its rows, or a wide table's would shrink to one.
constexpr std::chrono::microseconds kCpuForEachColumn{10};
// This is far longer than the CPU limits, or else waits for the GIL would shrink jobs to one row.
constexpr milliseconds kMostJobWall{200};

constexpr int kFirstJobs = 3;
constexpr int kSpareJobs = 32;
constexpr int64_t kDefaultLimit = int64_t{32} << 20;
std::atomic<int64_t> stated_limit = 0;

}  // namespace

Status SetMemoryLimit(int64_t bytes) {
  RT_TRY(CheckAtLeast("the memory limit", bytes, 1));
  stated_limit = bytes;
  LimitDownloadsAhead(bytes / 2);  // The next files take the other half.
  return {};
}

void UnsetMemoryLimit() {
  stated_limit = 0;
  LimitDownloadsAhead(kDefaultDownloadsAhead);
}

int64_t MostBytesAtOnce() {
  constexpr int64_t kShares = 8;
  const int64_t limit = stated_limit;
  return limit > 0 ? std::min(limit / kShares, kMostJobBytes) : kMostJobBytes;
}

int64_t MostBlockBytesAhead() {
  const int64_t limit = stated_limit;
  return limit > 0 ? limit / 2 : std::max(kDefaultLimit, 2 * kMostJobBytes * NumThreads());
}

// Reading ahead is earned by taking rows, so a reader that stops early has wasted little.
int64_t ReadAhead::Allowance() const {
  return AddCounts(MultiplyCounts(granule_, threads_ + 1), rows_taken_);
}

int64_t ReadAhead::BestJobBytes() const {
  return kMostJobBytes * (threads_ < kManyThreads ? 1 : 2);
}

int64_t ReadAhead::JobRows(int stages) const {
  // Jobs grow to their best size before more threads get them, since many small ones cost more.
  const int shares = user_code_ ? threads_ + 1 : std::min(threads_ + 1, kFirstJobs);
  double rows = std::min(best_rows_, static_cast<double>(Allowance()) / shares);
  if (row_bytes_ > 0) {
    rows = std::min(rows, static_cast<double>(JobBytes(stages)) / kBudgetSlack / row_bytes_);
  }
  return std::max<int64_t>(static_cast<int64_t>(rows) / granule_, 1) * granule_;
}

bool ReadAhead::HasRoom(int stages) const {
  if (jobs_ == 0) return true;
  if (!user_code_ && best_rows_ == 0 && jobs_ >= kFirstJobs) return false;
  const int64_t rows = JobRows(stages);
  if (jobs_ >= threads_ + kSpareJobs || rows > Allowance() - ahead_.rows) return false;
  const int64_t stated = stated_limit;
  if (stated == 0 && jobs_ <= threads_) return true;
  const int64_t room = ((stated == 0 ? kDefaultLimit : stated) / stages) - ahead_.bytes;
  return row_bytes_ > 0 && static_cast<double>(rows) * row_bytes_ <= static_cast<double>(room);
}

int64_t ReadAhead::JobBytes(int stages) const {
  const int64_t most = kBudgetSlack * BestJobBytes();
  const int64_t limit = stated_limit;
  return limit > 0 ? std::min(limit / stages / (threads_ + 1), most) : most;
}

bool ReadAhead::MayRun(int64_t index, int running, int stages) const {
  const int64_t stated = stated_limit;
  if (stated == 0) return index <= threads_ || finished_bytes_ < kDefaultLimit / stages;
  const double each =
      std::max(static_cast<double>(JobBytes(stages)), static_cast<double>(granule_) * row_bytes_);
  const int64_t room = (stated / stages) - finished_bytes_;
  return index == 0 || (running + 1) * each <= static_cast<double>(room);
}

ReadAhead::Claim ReadAhead::Start(int64_t rows, int64_t input_bytes) {
  const auto expected = static_cast<int64_t>(static_cast<double>(rows) * row_bytes_);
  const Claim claim{rows, std::max(expected, input_bytes)};
  ++jobs_;
  ahead_.rows += claim.rows;
  ahead_.bytes += claim.bytes;
  return claim;
}

ReadAhead::Claim ReadAhead::Split(int64_t rows, Claim* claim) {
  const Claim part{rows, rows == 0 ? 0 : claim->bytes / claim->rows * rows};
  ++jobs_;
  claim->rows -= part.rows;
  claim->bytes -= part.bytes;
  return part;
}

void ReadAhead::Finish(const Cost& cost, Claim* claim) {
  finished_bytes_ += cost.bytes;
  ahead_.bytes += cost.bytes - std::exchange(claim->bytes, cost.bytes);
  if (claim->rows == 0) return;
  using Seconds = std::chrono::duration<double>;
  const auto rows = static_cast<double>(claim->rows);
  const auto most_cpu =
      (user_code_ ? kUserJobCpu : kNativeJobCpu) + (cost.columns * kCpuForEachColumn);
  const double fullness = std::max(
      {rows / kMostJobRows, static_cast<double>(cost.bytes) / static_cast<double>(BestJobBytes()),
       Seconds(cost.cpu) / most_cpu, Seconds(cost.wall) / kMostJobWall});
  best_rows_ = rows / fullness;
  row_bytes_ = static_cast<double>(cost.bytes) / rows;
}

void ReadAhead::Take(const Claim& claim) {
  --jobs_;
  ahead_.rows -= claim.rows;
  ahead_.bytes -= claim.bytes;
  finished_bytes_ -= claim.bytes;
  rows_taken_ += claim.rows;
}

}  // namespace rowtree
