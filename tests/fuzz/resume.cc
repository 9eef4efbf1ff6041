// The engine's part in loading a state. An input chooses a position and a plan, with any numbers.
#include "harness.h"
#include "rowtree/base/bytes.h"
#include "rowtree/compat/operators.h"
#include "rowtree/consumers/iterator_consumer.h"
#include "rowtree/operators/batch.h"
#include "rowtree/operators/concat.h"
#include "rowtree/operators/distribute.h"
#include "rowtree/operators/packing/mix.h"
#include "rowtree/operators/packing/pack.h"
#include "rowtree/operators/repeat.h"
#include "rowtree/operators/sample.h"
#include "rowtree/operators/shuffle/shuffle.h"
#include "rowtree/operators/slice.h"
#include "rowtree/operators/unbatch.h"
#include "rowtree/operators/zip.h"
#include "rowtree/sources/arrays.h"
#include "rowtree/threads/interrupt.h"
#include "targets.h"

namespace rowtree::fuzz {
namespace {

using Position = IteratorConsumer::Position;

NodePtr Numbers(const std::string& name, int64_t count) {
  const Column column(DType::kInt64, count, {1}, Array<int64_t>(count).AsBytes());
  for (int64_t i = 0; i < count; ++i) Store(column.address(i), i);
  return Expect(FromArrays({Expect(Names::Make({name})), {column}}));
}

// What is held in memory at once stays small.
Result<NodePtr> AddStep(const NodePtr& plan, Choices* choices) {
  const int step = choices->UniformInt(17);
  const int64_t count = choices->Count();
  const int64_t few = (count % 6) + 1;
  const Seed seed{.value = static_cast<uint64_t>(count), .reshuffle = true};
  // clang-format off
  switch (step) {
    case 0: return Repeat(plan);
    case 1: return Repeat(plan, count);
    case 2: return Take(plan, count);
    case 3: return Skip(plan, count);
    case 4: return Shard(plan, count, choices->Count());
    case 5: return Shuffle(plan, std::nullopt, seed);
    case 6: return Shuffle(plan, few, seed);
    case 7: return Batch(plan, few, choices->Flag());
    case 8: return PaddedBatch(plan, few);
    case 9: return Unbatch(plan);
    case 10: return Concat({plan, plan});
    case 11: return ConcatShuffled({plan, Numbers("x", few)}, seed);
    case 12: return Zip({plan, Expect(Repeat(Numbers(Cat("y", count), few)))});
    case 13: return Mix({plan, Numbers("x", 40)}, {static_cast<double>(few), 1}, seed,
                        {.until = count % 2 == 0 ? Until::kAll : Until::kFirst});
    case 14: return Pack(plan, Expect(Names::Make({"x"})), few);
    case 15: return Distribute(plan, few, choices->UniformInt(3));
    default: return Sample(plan, count, std::nullopt, /*replace=*/true, seed);
  }
  // clang-format on
}

// Stops work that rightly takes long, such as reading 2^60 rows again. Work that cannot be stopped
// is a fault, which libFuzzer reports as a timeout.
class Patience {
 public:
  Patience() {
    checks = 0;
    SetHostInterruptCheck([] { return ++checks < 2 ? Status() : Status::Cancelled(); });
  }
  Patience(const Patience&) = delete;
  Patience& operator=(const Patience&) = delete;
  ~Patience() { SetHostInterruptCheck(nullptr); }

 private:
  static inline int checks = 0;
};

// At most `count` rows from `position` to the end of its epoch, unless it fails.
Result<std::vector<uint32_t>> ReadFrom(const NodePtr& plan, Position position, int64_t count) {
  const Patience patience;
  IteratorConsumer iterator(-1, position.epoch);
  RT_TRY(iterator.Init(plan));
  RT_TRY(iterator.Seek(position, [left = int64_t{500}](int64_t replayed) mutable {
    return (left -= replayed) > 0 ? Status() : Status::Cancelled();
  }));
  std::vector<uint32_t> rows;
  for (IteratorConsumer::RowView view{}; std::ssize(rows) < count;) {
    RT_TRY(iterator.GetNext(&view));
    if (view.chunk == nullptr) break;
    rows.push_back(Digest(*view.chunk, view.row));
    Expect(iterator.position().rows - position.rows == std::ssize(rows), "it lost count");
  }
  return rows;
}

}  // namespace

void FuzzResume(std::string_view input) {
  constexpr int kMostSteps = 6;
  constexpr int64_t kCompared = 4;
  Choices choices(input);
  const Position position{choices.Count(), choices.Count()};
  NodePtr plan = Numbers("x", choices.UniformInt(32));
  for (int step = 0; step < kMostSteps && !choices.rest().empty(); ++step) {
    if (const Result<NodePtr> longer = AddStep(plan, &choices); longer.ok()) plan = *longer;
  }
  const auto resumed = ReadFrom(plan, position, kCompared);
  if (resumed.status().interrupted() || position.rows > IteratorConsumer::kMostRows) return;

  // The same rows come to a run that starts earlier: from the first row, if that is near.
  const int64_t lead = std::min<int64_t>(position.rows, 24);
  const auto earlier = ReadFrom(plan, {position.epoch, position.rows - lead}, lead + kCompared);
  if (!earlier.ok() || std::ssize(*earlier) < lead) return;
  Expect(resumed.ok(), Cat("only the resumed run fails: ", resumed.status().message()));
  Expect(std::ranges::equal(*resumed, std::span(*earlier).subspan(lead)), "the rows differ");
}

}  // namespace rowtree::fuzz
