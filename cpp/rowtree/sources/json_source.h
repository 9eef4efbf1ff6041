// JSON files, as one row for each line, or for each element of a file that is one array.
#pragma once

#include "rowtree/data/nulls.h"
#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/formats/text/lines.h"

namespace rowtree {

struct JsonOptions {
  std::optional<Names> columns;
  Table<DType> types;
  lines::Encoding encoding;
  OnError on_error;
  // If set, it is given the columns' types, and returns fills that are fitted to them.
  std::function<Result<Fills>(const Schema&)> make_fills;
};

// The first MiB gives the columns. The source is indexed unless a file is compressed or remote, or
// must be converted to UTF-8.
Result<NodePtr> ReadJson(const Files& files, const JsonOptions& options = {});

}  // namespace rowtree
