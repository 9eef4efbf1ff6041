// Changing the dtype of a column.
#pragma once

#include "rowtree/data/column.h"

namespace rowtree {

// Fails unless `from` can be cast to `to`. Numbers cast to numbers as in `ConvertNumbers`, and str
// and bytes cast to each other. A time casts only to and from integers, as a count of its unit.
// Anything casts to object, which makes one element of each row.
Status CheckCast(DType from, DType to);

// Casts every row, and keeps nulls. On failure, `*out` holds the rows before the one that failed.
Status CastColumn(const Column& column, DType to, Column* out);

// Casts a value that the user gave, such as a default. It also fails if a fraction would be lost.
Result<Column> CastExactly(const Column& column, DType to);

// Formats a column of one scalar for messages, much as Python would write it.
std::string ScalarText(const Column& value);

// Fails, naming the first bad byte, unless `text` is valid UTF-8.
Status CheckUtf8(std::string_view text);

}  // namespace rowtree
