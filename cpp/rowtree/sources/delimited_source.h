// CSV and TSV files, for both `read_csv` and `read_table`.
#pragma once

#include "rowtree/data/nulls.h"
#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/formats/text/array_cell.h"
#include "rowtree/formats/text/delimited.h"
#include "rowtree/formats/text/lines.h"

namespace rowtree {

struct FileLayout : delimited::Layout {
  std::vector<size_t> cells;  // For each column of the table, its cell in a row.
  std::vector<size_t> spare;  // These cells belong to no column, and must be empty.
  char decimal = '.';
};

struct DelimitedTable {
  Files files;
  lines::Encoding encoding;
  // Any thread may call it, with the number of a file whose turn has come.
  std::function<Result<FileLayout>(size_t file)> find_layout;

  Table<CellType> columns;
  // With a schema, as in `read_table`, cells are as array_cell.h says, and a number cannot be null.
  // Without one, they are as csv_cell.h says, and the next two apply.
  bool has_schema = false;
  Names stated;  // The columns whose dtypes were not guessed.
  Fills fills;

  OnError on_error;
  // It joins the source's identity, and must hold every argument that chose the layouts.
  std::string options;
};

// Returns the file's text as UTF-8, decompressed if need be.
Result<std::unique_ptr<ByteStream>> OpenText(const File& file, const lines::Encoding& encoding);

// Returns the first `size` bytes of the file's text as UTF-8, or those before any damage.
Result<std::string> ReadTextHead(const File& file, const lines::Encoding& encoding, size_t size);

// The source is indexed unless a file is remote, is compressed or must be converted to UTF-8.
Result<NodePtr> ReadDelimited(DelimitedTable given);

}  // namespace rowtree
