// Making arrays of the rows that a source gave as objects, because their lists are uneven.
#pragma once

#include <optional>

#include "rowtree/data/column_builder.h"
#include "rowtree/data/object.h"
#include "rowtree/data/schema.h"

namespace rowtree {

// Returns the type of arrays that `schema` gives the column `name`, if `column` holds uneven lists
// in their place.
std::optional<ValueType> UnevenType(const std::optional<Schema>& schema, std::string_view name,
                                    const Column& column);

// Adds lists within lists as one row of `out`, and pads each level to its longest list. `pad` is a
// scalar of the builder's dtype, and by default zero or empty text. It fails if the lists do not
// have the builder's rank, or an element does not fit its dtype.
Status AddPaddedLists(object::View lists, const std::optional<Column>& pad, ColumnBuilder* out);

}  // namespace rowtree
