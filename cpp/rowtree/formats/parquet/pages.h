// Stepping through the pages of one column of a row group.
#pragma once

#include <optional>

#include "rowtree/formats/byte_window.h"
#include "rowtree/formats/compression/codec.h"

namespace rowtree::parquet {

// These are the numbers of parquet.thrift. A file may hold any other.
// NOLINTNEXTLINE(performance-enum-size)
enum class Encoding : int64_t { kPlain = 0, kPlainDictionary = 2, kRle = 3, kRleDictionary = 8 };

// Each of its views is followed by Runs::kSlack readable bytes.
struct Page {
  bool is_dictionary = false;
  int64_t count = 0;  // Of a dictionary's entries, or else of the levels.
  Encoding encoding = Encoding::kPlain;
  std::string_view repetitions;
  std::string_view definitions;
  std::string_view values;
  Array<char> memory;
};

// Returns the next page of a column that has both kinds of levels. It returns nothing if the page
// is damaged, or is of a kind that it does not know.
std::optional<Page> ReadPage(ByteWindow* window, int64_t end, std::optional<Codec> codec);

}  // namespace rowtree::parquet
