// Converting Arrow arrays to columns.
#pragma once

#include "rowtree/data/chunk.h"
#include "rowtree/formats/arrow/fields.h"

namespace rowtree::arrow {

// Consecutive rows of one column. There are several runs if some rows are arrays and others, whose
// lists are uneven or hold a null list, are objects. No run is empty.
using Runs = std::vector<Column>;

// Whether a column of `type` can hold the field's values. `ImportColumn` checks the lengths.
// Objects hold anything, and a field of Arrow's null type fits any dtype.
bool CanHold(const Field& field, const ValueType& type);

// Appends `rows` rows from `first` of `array`, the top-level field that holds `field`. Pass `share`
// only if nothing else uses the array's memory, since the runs may then be views of it. On failure,
// it has appended the rows before the bad one. Any number of threads may read one array.
Status ImportColumn(const Field& field, const ValueType& type,
                    const std::shared_ptr<Owned<CArray>>& array, bool share, int64_t first,
                    int64_t rows, Runs* out);

int64_t CountRows(const Runs& runs);

// Returns a row for each id, in a new chunk wherever a run starts. No column may have fewer rows.
Rows JoinRuns(const Table<Runs>& table, const Array<RowId>& ids);

}  // namespace rowtree::arrow
