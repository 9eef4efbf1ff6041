// Converting Arrow arrays to columns.
#pragma once

#include "rowtree/data/column.h"
#include "rowtree/formats/arrow/fields.h"

namespace rowtree::arrow {

// Whether a column of `type` can hold the field's values. `ImportColumn` checks the lengths.
bool CanHold(const Field& field, const ValueType& type);

// Reads `rows` rows from `first` of `array`, the top-level field that holds `field`. Pass `share`
// only if nothing else uses the array's memory, since the column may then be a view of it. On
// failure, `*out` holds the rows before the bad one.
Status ImportColumn(const Field& field, const ValueType& type,
                    const std::shared_ptr<Owned<CArray>>& array, bool share, int64_t first,
                    int64_t rows, Column* out);

}  // namespace rowtree::arrow
