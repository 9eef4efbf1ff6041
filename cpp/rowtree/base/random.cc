#include "rowtree/base/random.h"

#include <bit>
#include <utility>
#include <vector>

namespace rowtree {
namespace {

// Up to this size a Feistel network is visibly biased, so a Fisher-Yates shuffle is used.
constexpr int64_t kMaxFisherYatesSize = 64;
constexpr uint64_t kRounds = 8;

// Follows one position through the swaps of a Fisher-Yates shuffle.
int64_t FollowSwaps(uint64_t key, int64_t size, int64_t i) {
  for (int64_t last = 1; last < size; ++last) {
    const int64_t other = UniformInt(DeriveKey(key, last), last + 1);
    if (i == last) {
      i = other;
    } else if (i == other) {
      i = last;
    }
  }
  return i;
}

// The rounds of one value wait for each other, but those of several can overlap.
[[gnu::always_inline]] inline void Feistel(uint64_t key, int64_t size, std::span<uint64_t> values) {
  const auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(size - 1)));
  int low_bits = bits / 2;
  int high_bits = bits - low_bits;
  for (uint64_t round = 0; round < kRounds; ++round) {
    for (uint64_t& value : values) {
      const uint64_t low = value & ((uint64_t{1} << low_bits) - 1);
      const uint64_t noise = DeriveKey(key, (low * kRounds) + round) >> (64 - high_bits);
      value = (low << high_bits) | ((value >> low_bits) ^ noise);
    }
    std::swap(low_bits, high_bits);
  }
}

// The network makes only even permutations. Swapping 0 and 1 half of the time adds the odd ones.
uint64_t FirstValue(uint64_t key, int64_t i) {
  return i < 2 ? i ^ UniformInt(DeriveKey(~key, 0), 2) : i;
}

}  // namespace

int64_t Permute(uint64_t key, int64_t size, int64_t i) {
  if (size <= kMaxFisherYatesSize) return FollowSwaps(key, size, i);
  // The network permutes up to twice `size` values, so walk the cycle until it is back in range.
  uint64_t value = FirstValue(key, i);
  do {
    Feistel(key, size, {&value, 1});
  } while (std::cmp_greater_equal(value, size));
  return static_cast<int64_t>(value);
}

void Permute(uint64_t key, int64_t size, int64_t first, std::span<int64_t> out) {
  if (size <= kMaxFisherYatesSize) {
    for (int64_t& entry : out) entry = FollowSwaps(key, size, first++);
    return;
  }
  // These are the values that are still walking, and where each belongs.
  std::vector<uint64_t> values(out.size());
  std::vector<int64_t*> places(out.size());
  for (size_t i = 0; i < out.size(); ++i) {
    values[i] = FirstValue(key, first++);
    places[i] = &out[i];
  }
  for (size_t left = 0; !values.empty(); values.resize(std::exchange(left, 0))) {
    Feistel(key, size, values);
    for (size_t i = 0; i < values.size(); ++i) {
      *places[i] = static_cast<int64_t>(values[i]);
      values[left] = values[i];
      places[left] = places[i];
      left += std::cmp_greater_equal(values[i], size) ? 1 : 0;
    }
  }
}

}  // namespace rowtree
