// A RowStore holds rows in memory, and fetches them by number.
#pragma once

#include "rowtree/engine/plan/operation.h"

namespace rowtree {

class RowStore {
 public:
  // Adds `rows` rows. The ids of `table` are ignored, and its origins go by the new ones.
  void Append(Chunk table, int64_t rows);
  int64_t size() const { return ends_.empty() ? 0 : ends_.back(); }

  // The fetcher copies the rows, so that no caller can change the store. It keeps only `columns`,
  // if set.
  Result<Fetcher> OpenFetcher(const std::optional<Names>& columns) const;

 private:
  std::vector<Chunk> tables_;
  std::vector<int64_t> ends_;
};

}  // namespace rowtree
