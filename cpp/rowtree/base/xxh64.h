// The XXH64 hash of the xxHash family.
#pragma once

#include <array>
#include <cstdint>

#include "rowtree/base/bytes.h"

namespace rowtree {

// It is always inlined, because most keys are so short that a call would cost as much as the hash.
[[gnu::always_inline]] inline uint64_t Xxh64(std::string_view bytes, uint64_t seed) {
  constexpr uint64_t kPrime1 = 0x9E3779B185EBCA87;
  constexpr uint64_t kPrime2 = 0xC2B2AE3D27D4EB4F;
  constexpr uint64_t kPrime3 = 0x165667B19E3779F9;
  constexpr uint64_t kPrime4 = 0x85EBCA77C2B2AE63;
  constexpr uint64_t kPrime5 = 0x27D4EB2F165667C5;
  const auto round = [](uint64_t sum, uint64_t word) {
    return std::rotl(sum + (word * kPrime2), 31) * kPrime1;
  };
  const char* at = bytes.data();
  const char* const end = at + bytes.size();

  uint64_t hash = seed + kPrime5;
  if (bytes.size() >= 32) {
    std::array<uint64_t, 4> lanes = {seed + kPrime1 + kPrime2, seed + kPrime2, seed,
                                     seed - kPrime1};
    for (; end - at >= 32; at += 32) {
      for (size_t i = 0; i < 4; ++i) lanes[i] = round(lanes[i], Load<uint64_t>(at + (8 * i)));
    }
    hash = std::rotl(lanes[0], 1) + std::rotl(lanes[1], 7) + std::rotl(lanes[2], 12) +
           std::rotl(lanes[3], 18);
    for (const uint64_t lane : lanes) hash = ((hash ^ round(0, lane)) * kPrime1) + kPrime4;
  }
  hash += bytes.size();

  for (; end - at >= 8; at += 8) {
    hash = (std::rotl(hash ^ round(0, Load<uint64_t>(at)), 27) * kPrime1) + kPrime4;
  }
  if (end - at >= 4) {
    hash = (std::rotl(hash ^ (Load<uint32_t>(at) * kPrime1), 23) * kPrime2) + kPrime3;
    at += 4;
  }
  for (; at < end; ++at) hash = std::rotl(hash ^ (Load<uint8_t>(at) * kPrime5), 11) * kPrime1;

  hash = (hash ^ (hash >> 33)) * kPrime2;
  hash = (hash ^ (hash >> 29)) * kPrime3;
  return hash ^ (hash >> 32);
}

}  // namespace rowtree
