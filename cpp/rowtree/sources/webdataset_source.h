// Tar shards, as one row for each of WebDataset's samples.
#pragma once

#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/formats/tar/samples.h"

namespace rowtree {

// The columns are "__key__", the suffixes of the first samples, and those of `stated`, which also
// says how they are read. Unless `columns` chooses among them, any other suffix is an error. The
// source is indexed unless a file is compressed or remote.
Result<NodePtr> ReadWebDataset(const Files& files, const std::optional<Names>& columns = {},
                               const Table<tar::Content>& stated = {},
                               const OnError& on_error = nullptr);

}  // namespace rowtree
