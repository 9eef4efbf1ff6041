// TSV and CSV files, read by a schema of cells.
#pragma once

#include "rowtree/engine/dataset_node.h"
#include "rowtree/formats/cell.h"
#include "rowtree/formats/delimited.h"
#include "rowtree/formats/lines.h"

namespace rowtree {

struct DelimitedFile {
  FilePtr file;
  delimited::Layout layout;
  std::vector<size_t> places;  // For each column of the schema, its cell in a row.
};

// The first `size` bytes of the file's text, as UTF-8. If it is damaged, those before the damage.
Result<std::string> ReadTextHead(const File& file, const lines::Encoding& encoding, size_t size);

// It is indexed unless a file is compressed or must be converted to UTF-8.
Result<NodePtr> ReadDelimited(std::vector<DelimitedFile> files, Table<CellType> types,
                              const lines::Encoding& encoding = {});

}  // namespace rowtree
