// How large a stage's jobs are, and how far it reads ahead. The rows depend on neither.
#pragma once

#include <chrono>

#include "rowtree/core/status.h"

namespace rowtree {

// Bounds the bytes that each iterator reads ahead, down to one job for each stage. Without it the
// bound is 32 MiB, or one job for each thread if that is more.
Status SetMemoryLimit(int64_t bytes);

// Not safe for concurrent use.
class Pace {
 public:
  struct Cost {
    int64_t bytes = 0;
    int64_t columns = 0;
    std::chrono::nanoseconds cpu{};
    std::chrono::nanoseconds wall{};
  };

  // What one job holds until its rows are taken.
  struct Claim {
    int64_t rows = 0;
    int64_t bytes = 0;
  };

  Pace(int64_t granule, int threads, bool user_code)
      : granule_(granule), threads_(threads), user_code_(user_code) {}

  // A multiple of the granule.
  int64_t JobRows(int stages) const;
  // `stages` share the memory limit.
  bool HasRoom(int stages) const;

  Claim Start(int64_t rows);
  void Finish(const Cost& cost, Claim* claim);
  void Take(const Claim& claim);

 private:
  int64_t Allowance() const;

  int64_t granule_;
  int threads_;
  bool user_code_;

  double best_rows_ = 0;
  double row_bytes_ = 0;  // 0 until a job has finished.
  int jobs_ = 0;
  Claim ahead_;
  int64_t rows_taken_ = 0;
};

}  // namespace rowtree
