#include <cmath>
#include <map>
#include <numeric>

#include "rowtree/base/cpu.h"
#include "rowtree/base/crc32c.h"
#include "rowtree/base/stream_copy.h"
#include "rowtree/data/chunk.h"
#include "rowtree/formats/tfrecord/framing.h"
#include "testing.h"

namespace rowtree {
namespace {

// Saved states depend on these values.
TEST(Random, NeverChanges) {
  EXPECT_EQ(DeriveKey(0, 0), 0xe220a8397b1dcdaf);  // The first two outputs of SplitMix64.
  EXPECT_EQ(DeriveKey(0, 1), 0x6e789e6aa1b965f4);
  EXPECT_EQ(DeriveKey(UINT64_MAX, 12345), 0x33aea1658ba2d28a);
  EXPECT_EQ(UniformInt(DeriveKey(7, 0), 1000), 389);
  EXPECT_EQ(UniformInt(UINT64_MAX, 1000), 999);
  EXPECT_EQ((RowId{5, 3}.Key(42)), 0xaafe740f2a046de3);
  EXPECT_EQ((RowId{5, 3}.Child(2).epoch_key), 0x5488e7f7877e2b0b);
  const std::map<int64_t, std::vector<int64_t>> starts = {
      {8, {5, 0, 6, 4}},
      {64, {17, 0, 6, 58}},
      {65, {11, 61, 32, 52}},
      {1000, {344, 591, 958, 250}},
      {1'000'000'000'000, {896320257435, 7465545808, 889911929434, 211818989035}}};
  for (const auto& [size, start] : starts) {
    for (int64_t i = 0; i < 4; ++i) EXPECT_EQ(Permute(7, size, i), start[i]) << size;
  }
}

std::vector<int64_t> Permutation(uint64_t key, int64_t size) {
  std::vector<int64_t> order(size);
  for (int64_t i = 0; i < size; ++i) order[i] = Permute(key, size, i);
  return order;
}

// Whether `counts` are within five standard deviations of equal chances, by chi-squared.
testing::AssertionResult LooksEven(const std::vector<int>& counts) {
  const auto cells = static_cast<double>(counts.size());
  const double expected = std::accumulate(counts.begin(), counts.end(), 0.0) / cells;
  double sum = 0;
  for (const int count : counts) sum += (count - expected) * (count - expected) / expected;
  return testing::AssertionResult(sum < cells + (5 * std::sqrt(2 * cells)))
         << sum << " / " << cells;
}

TEST(Permute, VisitsEachRowOnce) {
  for (int64_t size = 1; size < 300; ++size) {
    std::vector<int64_t> order = Permutation(size, size);
    std::ranges::sort(order);
    for (int64_t i = 0; i < size; ++i) ASSERT_EQ(order[i], i) << size;
  }
}

TEST(Permute, GivesTheSameEntriesManyAtOnce) {
  for (const int64_t size : {1, 64, 65, 1000, 1025}) {
    for (const int64_t first : {int64_t{0}, size / 2}) {
      std::vector<int64_t> entries(size - first);
      Permute(size, size, first, entries);
      for (int64_t i = first; i < size; ++i) ASSERT_EQ(entries[i - first], Permute(size, size, i));
    }
  }
}

TEST(Permute, SendsAPairOfRowsAnywhere) {
  for (const int64_t size : {3, 20, 65, 128}) {
    std::vector<int> counts(size * (size - 1));
    for (uint64_t trial = 0; trial < 100'000; ++trial) {
      const int64_t first = Permute(DeriveKey(1, trial), size, 0);
      const int64_t second = Permute(DeriveKey(1, trial), size, 1);
      ++counts[(first * (size - 1)) + second - (second > first ? 1 : 0)];
    }
    EXPECT_TRUE(LooksEven(counts)) << size;
  }
}

TEST(Permute, IsOddAsOftenAsEven) {
  for (const int64_t size : {5, 65, 128}) {
    std::vector<int> counts(2);
    for (uint64_t trial = 0; trial < 1000; ++trial) {
      std::vector<int64_t> order = Permutation(DeriveKey(2, trial), size);
      int swaps = 0;
      for (int64_t i = 0; i < size; ++i) {
        for (; order[i] != i; ++swaps) std::swap(order[i], order[order[i]]);
      }
      ++counts[swaps % 2];
    }
    EXPECT_TRUE(LooksEven(counts)) << size;
  }
}

TEST(Utf8, FindsTheFirstBadByte) {
  for (const std::string good : {"", "\x7f", "\xc2\x80", "\xe0\xa0\x80", "\xed\x9f\xbf",
                                 "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"}) {
    EXPECT_EQ(FindInvalidUtf8("123456789" + good), std::string::npos) << Quote(good);
  }
  for (const std::string bad :
       {"\x80", "\xc1\xbf", "\xc2", "\xc2\x7f", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xe1\x80",
        "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xf5\x80\x80\x80"}) {
    for (size_t at = 0; at < 18; ++at) {
      EXPECT_EQ(FindInvalidUtf8(std::string(at, 'a') + bad), at) << Quote(bad);
    }
  }
}

TEST(Quote, GivesPrintableUtf8) {
  EXPECT_EQ(Quote("größe"), "'größe'");
  EXPECT_EQ(Quote("a\n\xff\xc2"), R"('a\x0a\xff\xc2')");
}

TEST(Utf8, LongTextIsCheckedAsShortTextIs) {
  const std::vector<std::string> pieces = {
      "\x80",         "\xc0\x80",         "\xc2\x80",         "\xc2",
      "\xe0\x9f\xbf", "\xe0\xa0\x80",     "\xed\x9f\xbf",     "\xed\xa0\x80",
      "\xe4\xb8",     "\xf0\x8f\xbf\xbf", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf",
      "\xf0\x9f\x99", "\xf4\x90\x80\x80", "\xf5\x80\x80\x80", "\xff"};
  for (const std::string& piece : pieces) {
    const bool valid = FindInvalidUtf8(piece) == std::string::npos;
    for (const char* filler : {"a", "é", "中", "🙂"}) {
      for (std::string before; before.size() < 210; before += before.size() < 9 ? "a" : filler) {
        for (const size_t after : {0, 200}) {
          ASSERT_EQ(FindInvalidUtf8(Cat(before, piece, std::string(after, 'z'))),
                    valid ? std::string::npos : before.size());
        }
      }
    }
  }
}

TEST(Crc32c, GivesTheKnownValues) {
  EXPECT_EQ(Crc32cAt(Simd::kScalar)("123456789", 0), 0xe3069283);
  EXPECT_EQ(Crc32c("6789", Crc32c("12345")), 0xe3069283);
  EXPECT_EQ(tfrecord::MaskedCrc("123456789"), 0xc78ab0e5);
}

TEST(Crc32c, AgreesAtEveryLevelAndLength) {
  Dice dice(1);
  const std::string bytes = dice.Bytes(2200);
  for (size_t size = 0; size <= bytes.size(); ++size) {
    const Fenced input(bytes.substr(bytes.size() - size));
    const std::string_view view = input.view().substr(size % 2);
    const auto before = static_cast<uint32_t>(dice.Bits());
    for (const std::string_view part : {input.view(), view}) {
      const uint32_t expected = Crc32cAt(Simd::kScalar)(part, before);
      for (const Simd level : Levels()) {
        ASSERT_EQ(Crc32cAt(level)(part, before), expected) << ToText(level) << " " << part.size();
      }
    }
  }
}

TEST(StreamBytes, CopiesExactlyAtEveryLevelAndAlignment) {
  const std::string source = Dice(1).Bytes(5000);
  for (auto level = Simd::kScalar; level <= BestSimd(); level = Simd(static_cast<int>(level) + 1)) {
    for (size_t offset = 0; offset < 64; ++offset) {
      for (const size_t size : {0, 1, 63, 64, 129, 5000}) {
        std::string copy(6000, '.');
        StreamBytes({source.data(), size}, &copy[offset], level);
        FinishStreaming();
        ASSERT_EQ(copy, std::string(6000, '.').replace(offset, size, source, 0, size));
      }
    }
  }
}

TEST(StreamWidened, WidensExactlyAtEveryLevelAndAlignment) {
  const std::string source = Dice(1).Bytes(200);
  std::string wide;
  for (const char byte : source) wide += byte + std::string(7, '\0');
  for (auto level = Simd::kScalar; level <= BestSimd(); level = Simd(static_cast<int>(level) + 1)) {
    for (size_t offset = 0; offset < 64; ++offset) {
      for (const size_t size : {0, 1, 7, 8, 17, 200}) {
        std::string copy(2000, '.');
        StreamWidened({source.data(), size}, &copy[offset], level);
        FinishStreaming();
        ASSERT_EQ(copy, std::string(2000, '.').replace(offset, 8 * size, wide, 0, 8 * size));
      }
    }
  }
}

}  // namespace
}  // namespace rowtree
