// Making columns of the rows of CSV and TSV files.
#pragma once

#include <variant>

#include "rowtree/formats/text/csv_cell.h"
#include "rowtree/sources/delimited_source.h"

namespace rowtree {

// It splits rows until it holds a tile of them that fits in the cache, and then decodes the tile a
// column at a time, so that each dtype has a tight loop.
class DelimitedDecoder {
 public:
  // It takes `rows` rows at most. `table` must outlive it.
  DelimitedDecoder(const DelimitedTable& table, const Names& wanted, int64_t rows);

  // The failure of either is that of row `size()`, which may have been added earlier. After one,
  // only `Finish` may be called.
  Status Add(std::string_view row, const FileLayout& layout);
  Status Flush();

  int64_t size() const { return size_; }
  Table<Column> Finish() &&;

 private:
  struct Wanted {
    size_t number;  // Among the table's columns.
    std::variant<CsvDecoder, CellDecoder> decoder;
  };

  Status Split(std::string_view row, const FileLayout& layout);
  Status WrongWidth(std::string_view row, const FileLayout& layout) const;
  // On failure, it cuts the tile before the bad row.
  Status DecodeColumn(Wanted* column, std::span<const std::string_view> cells);

  const DelimitedTable* table_;
  Names names_;
  std::vector<Wanted> columns_;
  delimited::Splitter splitter_;
  int64_t size_ = 0;

  size_t most_tile_rows_;
  std::vector<std::string_view> tile_;  // Each column has room for `most_tile_rows_` cells.
  size_t tile_rows_ = 0;
  size_t tile_bytes_ = 0;
  char decimal_ = '.';  // All rows of a tile have the same.
};

}  // namespace rowtree
