#include <cmath>
#include <limits>

#include "rowtree/data/convert.h"
#include "rowtree/data/gather.h"
#include "testing.h"

namespace rowtree {
namespace {

using enum DType;

template <typename To, typename From>
std::optional<To> Converted(DType from, From value, DType to) {
  To out{};
  const std::string_view bytes(reinterpret_cast<const char*>(&value), sizeof value);
  if (!ConvertNumbers(from, bytes, to, reinterpret_cast<char*>(&out)).ok()) return std::nullopt;
  return out;
}

constexpr auto kRefused = std::nullopt;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

TEST(Convert, IntegersAtTheirLimits) {
  EXPECT_EQ(Converted<int8_t>(kInt32, -128, kInt8), -128);
  EXPECT_EQ(Converted<int8_t>(kInt32, -129, kInt8), kRefused);
  EXPECT_EQ(Converted<uint16_t>(kInt32, 65535, kUInt16), 65535);
  EXPECT_EQ(Converted<uint16_t>(kInt32, 65536, kUInt16), kRefused);
  EXPECT_EQ(Converted<uint64_t>(kInt32, -1, kUInt64), kRefused);
  EXPECT_EQ(Converted<int64_t>(kUInt64, uint64_t{INT64_MAX}, kInt64), INT64_MAX);
  EXPECT_EQ(Converted<int64_t>(kUInt64, uint64_t{1} << 63, kInt64), kRefused);
  EXPECT_EQ(Converted<uint8_t>(kInt32, 256, kBool), 1);
  EXPECT_EQ(Converted<int32_t>(kBool, uint8_t{7}, kInt32), 1);
}

TEST(Convert, FloatsAtTheirLimits) {
  EXPECT_EQ(Converted<int8_t>(kFloat64, -128.9, kInt8), -128);
  EXPECT_EQ(Converted<int8_t>(kFloat64, 127.9, kInt8), 127);
  EXPECT_EQ(Converted<int8_t>(kFloat64, 128.0, kInt8), kRefused);
  EXPECT_EQ(Converted<uint8_t>(kFloat32, -0.9F, kUInt8), 0);
  EXPECT_EQ(Converted<int32_t>(kFloat32, 0x1p31F, kInt32), kRefused);
  EXPECT_EQ(Converted<int64_t>(kFloat64, -0x1p63, kInt64), INT64_MIN);
  EXPECT_EQ(Converted<int64_t>(kFloat64, 0x1p63, kInt64), kRefused);
  EXPECT_EQ(Converted<uint64_t>(kFloat64, 0x1p64, kUInt64), kRefused);
  EXPECT_EQ(Converted<int32_t>(kFloat64, std::nan(""), kInt32), kRefused);
  EXPECT_EQ(Converted<float>(kFloat64, 1e39, kFloat32), kRefused);
  EXPECT_EQ(Converted<float>(kFloat64, -kInfinity, kFloat32), -kInfinity);
}

TEST(Convert, Float16RoundsToNearestEven) {
  const auto half = [](double value) { return Converted<uint16_t>(kFloat64, value, kFloat16); };
  const auto value = [](uint16_t bits) { return *Converted<double>(kFloat16, bits, kFloat64); };
  EXPECT_EQ(value(0x0001), 0x1p-24);
  EXPECT_EQ(value(0x3c00), 1);
  EXPECT_EQ(value(0xfbff), -65504);
  EXPECT_EQ(half(65519.9), 0x7bff);
  EXPECT_EQ(half(65520), kRefused);
  EXPECT_EQ(half(kInfinity), 0x7c00);
  EXPECT_TRUE(std::isnan(value(*half(std::nan("")))));
  for (uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const double middle = (value(bits) + value(bits + 1)) / 2;
    ASSERT_EQ(half(-value(bits)), bits | 0x8000);
    ASSERT_EQ(half(std::nextafter(middle, 0)), bits);
    ASSERT_EQ(half(middle), bits + (bits % 2));
  }
}

TEST(CastColumn, RefusesWhatWouldBeLost) {
  EXPECT_FAILS(CastExactly(NumberScalar(kFloat64, 1.5), kInt32).status(), kInvalid, "1.5 is not");
  EXPECT_FAILS(CastExactly(NumberScalar(kInt32, 2), kBool).status(), kInvalid, "2 is not");
  EXPECT_FAILS(CastExactly(TextScalar(kStr, "1"), kInt32).status(), kUnsupported, "str to int32");
  EXPECT_FAILS(CastExactly(TextScalar(kBytes, "a\xff"), kStr).status(), kInvalid, "byte 1");
  EXPECT_EQ(Show(Must(CastExactly(Ascending(kFloat64, {{0}}), kStr))), "[0]");
}

TEST(Shape, HasLimits) {
  EXPECT_OK(CheckShape(Shape{kVaries, 0, kMaxElements}, 1));
  EXPECT_FAILS(CheckShape(Shape{INT64_MAX, 0, INT64_MAX}, 0), kInvalid, "elements");
  EXPECT_FAILS(CheckShape(Shape(kMaxRank + 1, 1), 0), kInvalid, "dimensions");
}

TEST(Names, AreDistinctAndListedInErrors) {
  EXPECT_FAILS(Names::Make({"a", "a"}).status(), kInvalid, "'a'");
  const Names names = Must(Names::Make({"a", "b"}));
  EXPECT_EQ(names.IndexOf("b"), 1);
  EXPECT_FAILS(names.Find("c").status(), kInvalid, "['a', 'b']");
}

TEST(Array, IsReusedOnlyAfterItsLastHolder) {
  constexpr int64_t kSize = 100'000;
  Array<char> slice = Array<char>(kSize).Slice(0, 1);
  const auto address = reinterpret_cast<uintptr_t>(slice.data());
  EXPECT_EQ(address % 64, 0);
  const Array<char> other(kSize);
  EXPECT_NE(other.data(), slice.data());
  slice = {};
  EXPECT_EQ(reinterpret_cast<uintptr_t>(Array<char>(kSize).data()), address);
}

TEST(ColumnBuilder, IsUniformUntilShapesDiffer) {
  EXPECT_FALSE(Ascending(kStr, {{2}, {2}}).ragged());
  const Column column = Ascending(kStr, {{2}, {2}, {0}, {1}});
  EXPECT_TRUE(column.ragged());
  EXPECT_EQ(column.FindDifferentShape(), 2);
  EXPECT_EQ(Show(column), "[2] 1 2; [2] 3 4; [0]; [1] 5");
}

TEST(ColumnBuilder, DropsARowThatWasNotEnded) {
  ColumnBuilder builder(kBytes, 1);
  builder.AddBlanks(1);
  builder.AddElements(Ascending(kBytes, {{3}}), 1, 1);
  builder.EndRows(Shape{2});
  builder.AddText("lost");
  EXPECT_EQ(Show(std::move(builder).Finish()), "[2] _ 2");
}

TEST(Column, SlicesAndReshapesInPlace) {
  for (const DType dtype : {kInt16, kStr}) {
    const Column column = Ascending(dtype, {{1}, {2}, {0}, {4}});
    const Column tail = column.Slice(1, 3);
    EXPECT_EQ(Show(tail.Slice(1, 2)), "[0]; [4] 4 5 6 7");
    EXPECT_EQ(Show(tail.Reshaped(2, {3}).Slice(1, 1)), "[3] 5 6 7");
    EXPECT_EQ(Show(tail.Reshaped(2, 2, Array<int64_t>::CopyOf(Shape{1, 2, 2, 2}))),
              "[1, 2] 2 3; [2, 2] 4 5 6 7");
    EXPECT_EQ(tail.bytes(0).data(), column.bytes(1).data());
  }
}

Chunk ChunkOf(int64_t first_row, const Column& column, const std::string& name = "x") {
  return {{Must(Names::Make({name})), {column}}, ConsecutiveIds({first_row, 0}, column.size())};
}

// "{0, 1: [] 1; [] 2}" for each chunk of one column.
std::string ShowRows(const Rows& rows) {
  return Join(rows.chunks(), [](const Chunk& chunk) {
    const auto number = [](RowId id) { return ToText(id.row); };
    return Cat("{", Join(chunk.ids, number), ": ", Show(chunk.columns[0]), "}");
  });
}

TEST(Rows, AreTakenAcrossChunks) {
  Rows rows(ChunkOf(0, Ascending(kInt8, {{}, {}})));
  rows.Append(ChunkOf(2, Ascending(kInt8, {{}, {}})));
  EXPECT_EQ(ShowRows(rows.TakeFront(3)), "{0, 1: [] 1; [] 2}, {2: [] 1}");
  EXPECT_EQ(rows.size(), 1);
  EXPECT_EQ(ShowRows(rows.TakeFront(3)), "{3: [] 2}");
  EXPECT_TRUE(rows.empty());
}

TEST(Gatherer, CopiesOneChunkForEachLayout) {
  const Chunk a = ChunkOf(0, Ascending(kStr, {{1}, {2}, {0}}));
  const Chunk b = ChunkOf(10, Ascending(kStr, {{1}}));
  const Chunk c = ChunkOf(20, Ascending(kInt8, {{}}));
  Gatherer gatherer;
  gatherer.Add(a, 1);
  gatherer.Add(a, 2);
  gatherer.Add(b, 0);
  gatherer.Add(c, 0);
  const Rows rows = gatherer.Finish();
  EXPECT_EQ(ShowRows(rows), "{1, 2, 10: [2] 2 3; [0]; [1] 1}, {20: [] 1}");
  EXPECT_NE(rows.chunks()[1].columns[0].address(0), c.columns[0].address(0));
}

TEST(Concatenate, NeedsOneLayoutExceptForEmptyValues) {
  const auto join = [](const Column& first, const Column& second, const std::string& name = "x") {
    Rows rows(ChunkOf(0, first));
    rows.Append(ChunkOf(1, second, name));
    return Concatenate(rows);
  };
  const Column text = Ascending(kStr, {{1}});
  EXPECT_EQ(ShowRows(Rows(Must(join(Ascending(kFloat64, {{0}}), text)))), "{0, 1: [0]; [1] 1}");
  EXPECT_FAILS(join(text, Ascending(kInt8, {{1}})).status(), kInvalid, "row 1 is int8");
  EXPECT_FAILS(join(text, Ascending(kStr, {{}})).status(), kInvalid, "one rank");
  EXPECT_FAILS(join(text, text, "y").status(), kInvalid, "['y']");
}

}  // namespace
}  // namespace rowtree
