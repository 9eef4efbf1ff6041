// The size of jobs, from made-up costs.
#include "rowtree/engine/execution/read_ahead.h"

#include "rowtree/engine/plan/kernel_operation.h"
#include "testing.h"

namespace rowtree {
namespace {

// Where jobs settle if each column costs one a microsecond, and each value 10 nanoseconds.
int64_t SettledJobRows(int64_t columns) {
  ReadAhead pace(/*granule=*/1, /*threads=*/2, /*user_code=*/false);
  for (int job = 0; job < 200; ++job) {
    ReadAhead::Claim claim = pace.Start(pace.JobRows(/*stages=*/1));
    const std::chrono::nanoseconds time(columns * (1000 + (10 * claim.rows)));
    pace.Finish({.bytes = claim.rows * columns, .columns = columns, .cpu = time, .wall = time},
                &claim);
    pace.Take(claim);
  }
  return pace.JobRows(/*stages=*/1);
}

TEST(ReadAheadTest, WideRowsStillComeManyToAJob) {
  for (const int64_t columns : {1, 200, 2000, 10'000}) {
    EXPECT_GE(SettledJobRows(columns), 400) << columns << " columns";
  }
}

TEST(ReadAheadTest, ManyThreadsStartOnlyOnceTheRowsProveCostly) {
  for (const auto& [microseconds, expected] : {std::pair(1, 3), std::pair(5000, 65)}) {
    ReadAhead pace(/*granule=*/1, /*threads=*/64, /*user_code=*/false);
    ReadAhead::Claim claim = pace.Start(1);
    const std::chrono::microseconds time(microseconds);
    pace.Finish({.bytes = 1, .cpu = time, .wall = time}, &claim);
    pace.Take(claim);
    int jobs = 0;
    for (; pace.HasRoom(/*stages=*/1); ++jobs) pace.Start(pace.JobRows(/*stages=*/1));
    EXPECT_NEAR(jobs, expected, 1);
  }
}

TEST(ReadAheadTest, ChainTellsOfColumnsThatNeitherEndHas) {
  KernelChain chain;
  for (const size_t columns : {1, 50}) {
    chain.Prepend({}, ForEachChunk([columns](Chunk chunk, Rows* out) {
                    chunk.columns.resize(columns);
                    out->Append(std::move(chunk));
                    return Status();
                  }));
  }
  Rows rows;
  int64_t most_columns = 0;
  ASSERT_OK(chain.Run(Rows(Chunk{{}, ConsecutiveIds({0, 0}, 3)}), {}, &rows, &most_columns));
  EXPECT_EQ(rows.chunks()[0].columns.size(), 1);
  EXPECT_EQ(most_columns, 50);
}

}  // namespace
}  // namespace rowtree
