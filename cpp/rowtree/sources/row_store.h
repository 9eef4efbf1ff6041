// Rows in memory, fetched by number.
#pragma once

#include "rowtree/engine/operation.h"

namespace rowtree {

class RowStore {
 public:
  void Append(Table<Column> table, int64_t rows);
  int64_t size() const { return ends_.empty() ? 0 : ends_.back(); }

  // It copies the rows out, so that nobody can change them. With `columns`, only those.
  Result<Fetcher> OpenFetcher(const std::optional<Names>& columns) const;

 private:
  std::vector<Table<Column>> tables_;
  std::vector<int64_t> ends_;
};

}  // namespace rowtree
