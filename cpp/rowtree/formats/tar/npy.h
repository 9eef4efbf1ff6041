// NumPy's .npy files: a magic number, a version, a header that is a Python dict, and the elements.
#pragma once

#include "rowtree/data/column.h"

namespace rowtree::npy {

// Returns a column of one row. It takes numbers, bools and times, in any byte order and layout.
Result<Column> Read(std::string_view file);

// The row must hold such elements.
std::string Write(const Column& column, int64_t row);

}  // namespace rowtree::npy
