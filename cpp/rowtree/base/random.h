// Random draws as pure functions of a key. Saved states depend on them, so they must never change.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace rowtree {

// Returns the `counter`-th random key derived from `key`, using SplitMix64's mixing function.
constexpr uint64_t DeriveKey(uint64_t key, uint64_t counter) {
  uint64_t x = key + ((counter + 1) * 0x9e3779b97f4a7c15);
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// Maps a random key to an integer in [0, bound).
constexpr int64_t UniformInt(uint64_t key, int64_t bound) {
  return static_cast<int64_t>((__uint128_t{key} * static_cast<uint64_t>(bound)) >> 64);
}

// Maps a random key to a number in [0, 1).
constexpr double UniformReal(uint64_t key) { return static_cast<double>(key >> 11) * 0x1p-53; }

// Returns entry `i` of a random permutation of [0, size), in constant time and memory.
int64_t Permute(uint64_t key, int64_t size, int64_t i);
// Fills `out` with the entries from `first` on, several times as fast.
void Permute(uint64_t key, int64_t size, int64_t first, std::span<int64_t> out);

// The seed of one random step of a pipeline.
struct Seed {
  uint64_t value = 0;
  // False if the user gave no seed and one was drawn, so that another process would get another.
  bool stated = true;
  // If true, transforms of one type make the same draws for a row wherever they are in the plan, as
  // they do in MindSpore.
  bool by_kind = false;
  // Whether a step that orders rows picks a new order in each epoch. Unset means that it does.
  std::optional<bool> reshuffle = std::nullopt;
  // Separates the draws of two steps that have the same seed and the same depth in the plan.
  uint32_t stream = 0;
};

}  // namespace rowtree
