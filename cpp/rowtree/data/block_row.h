// The numbers in the ids of rows that were shuffled by blocks.
#pragma once

#include <optional>

#include "rowtree/base/strings.h"

namespace rowtree {

// Numbers a row by its block, where the rows before it are not counted. The packed numbers are
// larger than any row's number in a source. Random draws depend on them, so they must not change.
struct BlockRow {
  static constexpr int64_t kMark = int64_t{1} << 62;
  static constexpr int kRowBits = 36;

  static std::optional<BlockRow> Unpack(int64_t number) {
    if (number < kMark) return std::nullopt;
    return BlockRow{static_cast<size_t>((number - kMark) >> kRowBits),
                    number % (int64_t{1} << kRowBits)};
  }
  int64_t Pack() const { return kMark + (static_cast<int64_t>(block) << kRowBits) + row; }

  size_t block;
  int64_t row;
};

// Names the row with this number in its id, for an error: "row 7", or "row 7 of block 3".
inline std::string RowName(int64_t number) {
  const std::optional<BlockRow> packed = BlockRow::Unpack(number);
  return packed ? Cat("row ", packed->row, " of block ", packed->block) : Cat("row ", number);
}

}  // namespace rowtree
