// Checking the UTF-8 of a whole column at once.
#pragma once

#include "rowtree/core/column.h"

namespace rowtree {

// The first row that is not valid UTF-8, or size(). Each row is one text.
inline int64_t FindInvalidText(const Column& column) {
  constexpr size_t kNone = std::string_view::npos;
  const std::string_view all = column.bytes(0, column.size());
  // Valid text can still be cut into rows inside a character.
  bool valid = FindInvalidUtf8(all) == kNone;
  for (int64_t row = 0; row < column.size(); ++row) {
    const char* start = column.address(column.start(row));
    valid &= start == all.data() + all.size() || (*start & 0xc0) != 0x80;
  }
  if (valid) return column.size();
  int64_t row = 0;
  while (FindInvalidUtf8(column.bytes(row)) == kNone) ++row;
  return row;
}

// "byte 3 is 0xff", counting from 1, for the first byte of `text` that is not valid UTF-8.
inline std::string DescribeInvalidByte(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  const size_t at = FindInvalidUtf8(text);
  const auto byte = static_cast<uint8_t>(text[at]);
  return Cat("byte ", at + 1, " is 0x", kHex.substr(byte >> 4, 1), kHex.substr(byte & 15, 1));
}

}  // namespace rowtree
