// A dataset of arrays in memory.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

// Makes a row of each index. The columns are shared, not copied, and must have the same length.
// Saved states know the data by `stored`, if it is given.
Result<NodePtr> FromArrays(Table<Column> table, std::vector<Column> stored = {});

}  // namespace rowtree
