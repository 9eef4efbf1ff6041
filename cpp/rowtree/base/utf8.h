// Decoding valid UTF-8 into characters of one width, as Python stores a str.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace rowtree {

struct Utf8Size {
  int64_t characters;
  uint32_t bound;  // The least of 0x7f, 0xff, 0xffff and 0x10ffff that no character is above.
};

Utf8Size MeasureUtf8(std::string_view text);

// `out` must have a place for each character. `Char` is uint8_t, uint16_t or uint32_t.
template <typename Char>
void DecodeUtf8(std::string_view text, std::span<Char> out);

}  // namespace rowtree
