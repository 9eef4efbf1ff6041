// The engine and its consumers, without Python. The sanitizers see the threads through these.
#include <numeric>

#include "rowtree/consumers/iterator_consumer.h"
#include "rowtree/consumers/size_getter.h"
#include "rowtree/engine/optimizer/passes.h"
#include "rowtree/engine/plan/identity.h"
#include "rowtree/operators/batch.h"
#include "rowtree/operators/cache.h"
#include "rowtree/operators/concat.h"
#include "rowtree/operators/filter.h"
#include "rowtree/operators/map.h"
#include "rowtree/operators/rename.h"
#include "rowtree/operators/repeat.h"
#include "rowtree/operators/shuffle/shuffle.h"
#include "rowtree/operators/slice.h"
#include "rowtree/operators/split.h"
#include "rowtree/operators/unbatch.h"
#include "rowtree/operators/zip.h"
#include "rowtree/sources/arrays.h"
#include "rowtree/sources/tfrecord_source.h"
#include "rowtree/threads/thread_pool.h"
#include "rowtree/transforms/array/numeric.h"
#include "testing.h"

namespace rowtree {
namespace {

using Numbers = std::vector<int64_t>;

Names Named(NameList list) { return Must(Names::Make(std::move(list))); }

// One column, x, that counts from 1.
NodePtr Range(int64_t size) {
  const Column column = Ascending(DType::kInt64, {{size}}).Reshaped(size, {});
  return Must(FromArrays({Named({"x"}), {column}}));
}

NodePtr Sample(const std::string& name, std::vector<Feature> features) {
  const Files files = Must(FindLocalFiles({ROWTREE_SAMPLES "/tfrecord/" + name}));
  return Must(ReadTfRecord(files, std::move(features)));
}

// All the numbers in the first column of one epoch, up to any failure.
Status ReadEpoch(IteratorConsumer* iterator, Numbers* numbers) {
  for (std::vector<Tensor> row;;) {
    RT_TRY(iterator->GetNextAsVector(&row));
    if (row.empty()) return {};
    std::ranges::copy(row[0].numbers<int64_t>(), std::back_inserter(*numbers));
  }
}

Numbers Read(const NodePtr& plan, int64_t epoch = 0) {
  IteratorConsumer iterator(1, epoch);
  Numbers numbers;
  EXPECT_TRUE(Succeeds(iterator.Init(plan)));
  EXPECT_TRUE(Succeeds(ReadEpoch(&iterator, &numbers)));
  return numbers;
}

class NotAMultiple : public Predicate {
 public:
  std::string name() const override { return "not_a_multiple"; }
  Status Call(const Chunk& arguments, Numbers* kept) const override {
    for (int64_t row = 0; row < arguments.size(); ++row) {
      if (arguments.columns[0].numbers<int64_t>(row)[0] % 3 != 0) kept->push_back(row);
    }
    return {};
  }
};

// Passes rows on, and fails at one.
class FailAt : public MapFunction {
 public:
  explicit FailAt(int64_t row) : row_(row) {}
  std::string name() const override { return "fail"; }
  Status Call(const Chunk& arguments, uint64_t /*seed*/, Rows* results) const override {
    const int64_t good =
        std::ranges::find(arguments.ids, row_, &RowId::row) - arguments.ids.begin();
    results->Append(arguments.Slice(0, good));
    return good == arguments.size() ? Status() : Status::Invalid("it failed");
  }

 private:
  int64_t row_;
};

class EngineTest : public testing::Test {
 protected:
  void TearDown() override {
    ASSERT_OK(DisablePasses({}));
    ASSERT_OK(SetNumThreads(2));
  }
};

TEST_F(EngineTest, AnEmptyRowEndsEachEpochAndThenFetchingFails) {
  IteratorConsumer iterator(2);
  std::unordered_map<std::string, Tensor> row;
  EXPECT_FAILS(iterator.GetNextAsMap(&row), kMisuse, "Init");
  ASSERT_OK(iterator.Init(Range(1)));
  for (int epoch = 0; epoch < 2; ++epoch) {
    ASSERT_OK(iterator.GetNextAsMap(&row));
    EXPECT_EQ(row.at("x").numbers<int64_t>()[0], 1);
    ASSERT_OK(iterator.GetNextAsMap(&row));
    EXPECT_TRUE(row.empty());
  }
  for (int again = 0; again < 2; ++again)
    EXPECT_FAILS(iterator.GetNextAsMap(&row), kMisuse, "epoch");
  ASSERT_OK(iterator.Terminate());
  EXPECT_FAILS(iterator.GetNextAsMap(&row), kMisuse, "closed");
}

TEST_F(EngineTest, PairsComeInColumnOrder) {
  IteratorConsumer iterator;
  ASSERT_OK(iterator.Init(
      Must(Zip({Must(Rename(Range(3), Named({"x"}), Named({"z"}))), Range(2)}, /*strict=*/false))));
  std::vector<std::pair<std::string, Tensor>> row;
  ASSERT_OK(iterator.GetNextAsOrderedPair(&row));
  ASSERT_EQ(row.size(), 2);
  EXPECT_EQ(row[0].first + row[1].first, "zx");
}

// Stored iterator states depend on these orders.
TEST_F(EngineTest, OrdersNeverChange) {
  EXPECT_EQ(Read(Must(Shuffle(Range(8), std::nullopt, Seed{1}))),
            Numbers({3, 5, 4, 2, 8, 7, 6, 1}));
  EXPECT_EQ(Read(Must(Shuffle(Range(8), 3, Seed{1})), /*epoch=*/1),
            Numbers({3, 1, 2, 6, 5, 7, 8, 4}));
  EXPECT_EQ(Read(Must(Repeat(Must(Shuffle(Range(4), 9, Seed{2})), 2))),
            Numbers({4, 3, 1, 2, 2, 3, 4, 1}));
  EXPECT_EQ(Read(Must(Split(Range(8), Numbers{3, 5}, Seed{1}))[0]), Numbers({1, 2, 8}));
}

// This state was saved on x86-64, and must mean the same on every CPU.
TEST_F(EngineTest, AStateResumesAtTheSameRow) {
  const NodePtr plan = Must(Shuffle(Sample("scalars.tfrecord", {{"i"}}), 4, Seed{1}));
  const Identity identity = Must(Identify(plan));
  EXPECT_EQ(identity.steps,
            NameList({"read_tfrecord(..., ['i']) as int64[]", "shuffle(4, seed=1)"}));
  EXPECT_EQ(identity.files[0].checksum, 3456653359);

  IteratorConsumer resumed(2);
  ASSERT_OK(resumed.Init(plan));
  ASSERT_OK(resumed.Seek({1, 8}));
  Numbers rest;
  ASSERT_OK(ReadEpoch(&resumed, &rest));
  EXPECT_EQ(rest, Numbers({16384, 128, INT64_MIN, INT64_MAX}));
}

NodePtr AddRandomStep(const NodePtr& plan, Dice* dice) {
  const int64_t count = 1 + dice->Roll(40);
  const Seed seed{.value = dice->Bits(), .reshuffle = true};
  const bool indexed = plan->properties().access >= Access::kSlow;
  const NodePtr batched = Must(Batch(plan, count));
  switch (dice->Roll(11)) {
    case 0:
      return Must(Shuffle(plan, indexed ? std::nullopt : std::optional(count), seed));
    case 1:
      return Must(Shuffle(plan, count, seed));
    case 2:
      return Must(Repeat(plan, 2));
    case 3:
      return Must(Take(Must(Repeat(plan)), 20 * count));
    case 4:
      return Must(Skip(plan, count));
    case 5:
      return Must(Shard(plan, 2, count % 2));
    case 6:
      return Must(Unbatch(Must(Shard(batched, 2, 0))));
    case 7:
      return Must(Concat({plan, Range(count)}));
    case 8:
      return Must(Filter(plan, std::make_shared<NotAMultiple>()));
    case 9:
      return Must(Map(plan, std::make_shared<FailAt>(-1), {}, {.workers = 3}));
    default:
      return Must(
          Map(plan, {Must(transforms::Cast(DType::kInt32)), Must(transforms::Cast(DType::kInt64))},
              {}));
  }
}

TEST_F(EngineTest, RowsDependOnNeitherThreadsNorPasses) {
  const NodePtr packed =
      Must(Rename(Sample("fixed_gzip.tfrecord.gz", {{"label"}}), Named({"label"}), Named({"x"})));
  for (uint64_t seed = 0; seed < 40; ++seed) {
    Dice dice(seed);
    NodePtr plan = seed % 3 == 0 ? Range(300) : seed % 3 == 1 ? packed : Must(Cache(packed));
    for (int step = 0; step < 5; ++step) plan = AddRandomStep(plan, &dice);
    ASSERT_OK(DisablePasses({kPasses.begin(), kPasses.end()}));
    const Numbers expected = Read(plan);
    for (const int threads : {1, 2, 8}) {
      ASSERT_OK(SetNumThreads(threads));
      ASSERT_OK(DisablePasses(threads == 8 ? NameList{std::string(kPasses[seed % kPasses.size()])}
                                           : NameList()));
      ASSERT_EQ(Read(plan), expected) << "seed " << seed;
    }
    DatasetSizeGetter getter;
    int64_t size = 0;
    ASSERT_OK(getter.Init(plan));
    ASSERT_OK(getter.GetDatasetSize(&size));
    EXPECT_EQ(size, expected.size()) << "seed " << seed;
  }
}

TEST_F(EngineTest, WholeBatchesComeBeforeAFailureThatThenStays) {
  IteratorConsumer iterator;
  ASSERT_OK(iterator.Init(
      Must(Batch(Must(Map(Range(9000), std::make_shared<FailAt>(5005), {}, {.workers = 4})), 10))));
  Numbers numbers;
  for (int again = 0; again < 2; ++again)
    EXPECT_FAILS(ReadEpoch(&iterator, &numbers), kInvalid, "it failed");
  EXPECT_EQ(numbers, Read(Range(5000)));
}

TEST_F(EngineTest, IteratorsShareAPlanAndMayBeDroppedEarly) {
  const NodePtr file = Sample("scalars.tfrecord", {{"i"}});
  const NodePtr plan = Must(Batch(
      Must(Repeat(Must(Shuffle(Must(Concat({file, Must(Cache(file))})), std::nullopt, {})))), 4));
  const Status status = ParallelFor(50, [plan](int64_t rows) -> Status {
    IteratorConsumer iterator;
    RT_TRY(iterator.Init(plan));
    for (std::vector<Tensor> row; rows-- > 0;) {
      RT_TRY(iterator.GetNextAsVector(&row));
      if (row.at(0).size() != 4) return Status::Invalid("a batch is short");
    }
    return {};
  });
  ASSERT_OK(status);
}

TEST_F(EngineTest, GettersAnswerFromThePlan) {
  const NodePtr records =
      Sample("qa.tfrecord", {{"starts", DType::kFloat32, {3, 20}, /*raw=*/true}});
  DatasetSizeGetter getter;
  ASSERT_OK(getter.Init(Must(Batch(Must(Repeat(records, 3)), 5))));
  std::vector<std::pair<std::string, Shape>> shapes;
  ASSERT_OK(getter.GetOutputShapes(&shapes));
  EXPECT_EQ(shapes.at(0).second, Shape({kVaries, 3, 20}));
  Numbers answers(4);
  ASSERT_OK(getter.GetLength(answers.data()));
  ASSERT_OK(getter.GetBatchSize(&answers[1]));
  ASSERT_OK(getter.GetRepeatCount(&answers[2]));
  ASSERT_OK(DatasetSizeGetter::DryRun(records, &answers[3]));
  EXPECT_EQ(answers, Numbers({8, 5, 3, 12}));
  Chunk last;
  ASSERT_OK(getter.GetRow(-1, &last));
  EXPECT_EQ(ShapeText(last.columns.at(0).shape(0)), "[1, 3, 20]");
  EXPECT_FAILS(getter.GetRow(8, &last), kOutOfRange, "row 8");
}

}  // namespace
}  // namespace rowtree
