// Converting many scalars of an Arrow array at once.
#pragma once

#include "rowtree/formats/arrow/array_view.h"

namespace rowtree::arrow {

// Makes a column of `dtype` with a row for each value in `ranges`. The array holds scalars, perhaps
// as a field of structs. If `owner` is set, the column may keep it and be a view of its memory. On
// failure, `*out` holds the values before the bad one.
Status ImportScalars(ArrayView array, DType dtype, std::span<const Range> ranges,
                     const std::shared_ptr<void>& owner, Column* out);

}  // namespace rowtree::arrow
