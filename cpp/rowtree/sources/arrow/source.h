// Rows from Arrow data: streams, the blocks of files, and tables that are mapped or in memory.
#pragma once

#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/sources/arrow/columns.h"
#include "rowtree/sources/arrow/table.h"

namespace rowtree {

struct ArrowInput {
  std::shared_ptr<const ArrowTable> table;
  ArrowColumns columns;
  ArrowIdentity identity;
  Fills fills;  // They must be fitted to the columns.
  OnError on_error;
  // If the table is the cache of a pipeline, this is what stays true of that pipeline's rows.
  Properties inherited = {};
};

Result<NodePtr> FromArrow(ArrowInput input);

Result<arrow::Owned<arrow::CSchema>> SchemaOfStream(arrow::CStream* stream);

}  // namespace rowtree
