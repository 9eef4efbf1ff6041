// Datasets as Arrow streams and as Parquet files.
#pragma once

#include "interpreter.h"
#include "rowtree/formats/shard_format.h"

namespace rowtree::python {

void BindArrowExport(py::module_& module);

// It imports pyarrow only when it opens a file.
std::shared_ptr<const ShardFormat> ParquetFormat();

}  // namespace rowtree::python
