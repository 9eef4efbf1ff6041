#include "rowtree/core/strings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

#include "rowtree/core/bytes.h"

namespace rowtree {
namespace {

// The length of the sequence that starts `text`, or 0 if table 3-7 of Unicode does not allow it.
size_t SequenceLength(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<uint8_t>(text[i]); };
  const uint8_t lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = 2 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  if (text.size() < length) return 0;
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  const bool overlong = (lead == 0xe0 && byte(1) < 0xa0) || (lead == 0xf0 && byte(1) < 0x90);
  const bool unassignable = (lead == 0xed && byte(1) > 0x9f) || (lead == 0xf4 && byte(1) > 0x8f);
  return overlong || unassignable ? 0 : length;
}

}  // namespace

std::string ToText(double number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

std::string Quote(std::string_view name) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string quoted = "'";
  while (!name.empty()) {
    const auto byte = static_cast<uint8_t>(name[0]);
    const size_t length = SequenceLength(name);
    if (byte < 0x20 || byte == 0x7f || length == 0) {
      quoted += {'\\', 'x', kHex[byte >> 4], kHex[byte & 15]};
    } else {
      quoted += name.substr(0, length);
    }
    name.remove_prefix(std::max<size_t>(length, 1));
  }
  return quoted + "'";
}

size_t FindInvalidUtf8(std::string_view text) {
  size_t at = 0;
  while (at < text.size()) {
    if (text.size() - at >= 8 && (Load<uint64_t>(&text[at]) & 0x8080808080808080) == 0) {
      at += 8;
      continue;
    }
    const size_t length = SequenceLength(text.substr(at));
    if (length == 0) return at;
    at += length;
  }
  return std::string_view::npos;
}

}  // namespace rowtree
