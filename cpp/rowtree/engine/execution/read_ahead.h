// ReadAhead decides how large a stage's jobs are and how far it reads ahead. Neither changes the
// rows.
#pragma once

#include <chrono>

#include "rowtree/base/status.h"

namespace rowtree {

// Bounds the bytes that each iterator reads ahead, down to one job for each stage. Without it the
// bound is 32 MiB, or one job for each thread if that is more.
Status SetMemoryLimit(int64_t bytes);
void UnsetMemoryLimit();

// From this many threads on, a stage's own thread could hold the others up. Its work is then shared
// out further, although that takes about a tenth more CPU time in all.
inline constexpr int kManyThreads = 8;

// Returns how many bytes a reader that makes rows one by one should gather before it returns them.
int64_t MostBytesAtOnce();

// Returns how many bytes of later blocks a source may hold.
int64_t MostBlockBytesAhead();

// The caller must keep threads from using it at once.
class ReadAhead {
 public:
  struct Cost {
    int64_t bytes = 0;
    int64_t columns = 0;
    std::chrono::nanoseconds cpu{};
    std::chrono::nanoseconds wall{};
  };

  // A Claim is what one job holds until its rows are taken.
  struct Claim {
    int64_t rows = 0;
    int64_t bytes = 0;
  };

  ReadAhead(int64_t granule, int threads, bool user_code)
      : granule_(granule), threads_(threads), user_code_(user_code) {}

  // Returns how many rows the next job should have, which is a multiple of the granule.
  int64_t JobRows(int stages) const;
  // Returns whether another job may be queued, when `stages` stages share the memory limit.
  bool HasRoom(int stages) const;
  // Returns the bytes at which a job stops and leaves the rest of its rows to another.
  int64_t JobBytes(int stages) const;
  // Returns whether a job may begin while `running` others run, if `index` jobs are ahead of it in
  // the queue. HasRoom estimates from earlier rows, whereas this counts the bytes that were really
  // made.
  bool MayRun(int64_t index, int running, int stages) const;

  Claim Start(int64_t rows, int64_t input_bytes = 0);
  // Moves `rows` of the rows of an unfinished job to a new one.
  Claim Split(int64_t rows, Claim* claim);
  void Finish(const Cost& cost, Claim* claim);
  void Take(const Claim& claim);

 private:
  int64_t Allowance() const;
  int64_t BestJobBytes() const;

  int64_t granule_;
  int threads_;
  bool user_code_;

  double best_rows_ = 0;
  double row_bytes_ = 0;  // 0 until a job has finished.
  int jobs_ = 0;
  Claim ahead_;
  int64_t finished_bytes_ = 0;  // The part of `ahead_` that is no estimate.
  int64_t rows_taken_ = 0;
};

}  // namespace rowtree
