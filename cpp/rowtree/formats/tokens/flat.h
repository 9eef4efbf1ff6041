// Flat token files, which hold one array of ids and no index. Most have no header either.
#pragma once

#include <optional>

#include "rowtree/data/dtype.h"

namespace rowtree::tokens {

// So many of a file's first bytes hold any header that `ParseFlatHeader` knows.
inline constexpr int64_t kFlatHeadBytes = 4096;

struct FlatHeader {
  int64_t size = 0;  // The tokens start here.
  std::optional<DType> dtype = std::nullopt;
};

// Recognises the headers of NumPy's .npy files and of llm.c's shards, and checks the file's size
// against them. It fails for a file that is surely something else. Any other has an empty header.
Result<FlatHeader> ParseFlatHeader(std::string_view head, int64_t file_size);

}  // namespace rowtree::tokens
