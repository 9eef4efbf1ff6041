#include "rowtree/base/utf8.h"

#include <algorithm>
#include <array>
#include <bit>

#include "rowtree/base/bytes.h"

namespace rowtree {
namespace {

constexpr int kLanes = 16;
template <typename T>
using Lanes __attribute__((vector_size(kLanes * sizeof(T)))) = T;

// Returns how many of the 16 bytes come before the first that is not ASCII.
int CountAscii(const char* at) {
  constexpr uint64_t kHigh = 0x8080808080808080;
  const uint64_t low = Load<uint64_t>(at) & kHigh;
  const uint64_t high = Load<uint64_t>(at + 8) & kHigh;
  if ((low | high) == 0) return kLanes;
  return (low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high)) / 8;
}

}  // namespace

Utf8Size MeasureUtf8(std::string_view text) {
  int64_t characters = std::ssize(text);
  uint8_t most = 0;
  while (text.size() >= kLanes) {
    Lanes<uint8_t> continuations = {};
    Lanes<uint8_t> highest = {};
    // A lane can count to 255.
    for (size_t left = std::min<size_t>(text.size() / kLanes, 255); left > 0; --left) {
      const auto bytes = Load<Lanes<uint8_t>>(text.data());
      continuations -= std::bit_cast<Lanes<uint8_t>>(std::bit_cast<Lanes<int8_t>>(bytes) < -64);
      highest = bytes > highest ? bytes : highest;
      text.remove_prefix(kLanes);
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      characters -= continuations[lane];
      most = std::max<uint8_t>(most, highest[lane]);
    }
  }
  for (const char byte : text) {
    characters -= (byte & 0xc0) == 0x80 ? 1 : 0;
    most = std::max(most, static_cast<uint8_t>(byte));
  }
  return {characters, most < 0x80   ? 0x7fU
                      : most < 0xc4 ? 0xffU
                      : most < 0xf0 ? 0xffffU
                                    : 0x10ffffU};
}

template <typename Char>
void DecodeUtf8(std::string_view text, std::span<Char> out) {
  const char* at = text.data();
  const char* const end = at + text.size();
  Char* to = out.data();
  Char* const out_end = to + out.size();
  const auto next_bits = [&] { return at < end ? *at++ & 0x3fU : 0; };
  while (to < out_end && at < end) {
    const uint32_t lead = static_cast<uint8_t>(*at);
    if (lead < 0x80 && out_end - to >= kLanes && end - at >= kLanes) {
      // All 16 bytes are widened, and later characters overwrite those that were not ASCII.
      const auto wide = __builtin_convertvector(Load<Lanes<uint8_t>>(at), Lanes<Char>);
      std::memcpy(to, &wide, sizeof wide);
      const int count = CountAscii(at);
      at += count;
      to += count;
      continue;
    }
    ++at;
    uint32_t code = lead;
    if (lead >= 0x80) code = ((lead & (lead < 0xe0 ? 0x1f : 0x0f)) << 6) | next_bits();
    if (lead >= 0xe0) code = (code << 6) | next_bits();
    if (lead >= 0xf0) code = (code << 6) | next_bits();
    *to++ = code;
  }
}

template void DecodeUtf8(std::string_view, std::span<uint8_t>);
template void DecodeUtf8(std::string_view, std::span<uint16_t>);
template void DecodeUtf8(std::string_view, std::span<uint32_t>);

}  // namespace rowtree
