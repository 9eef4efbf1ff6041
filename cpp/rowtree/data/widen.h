// Bringing columns of different dtypes to one, without changing a value.
#pragma once

#include <optional>

#include "rowtree/data/column.h"

namespace rowtree {

// Returns the dtype for values of both `a` and `b`, if they are of one kind: numbers, dates or
// durations. Even that may not hold some, as float64 does not hold every int64.
std::optional<DType> WiderDType(DType a, DType b);

// Returns whether `ConvertExactly` takes these dtypes.
bool CanConvert(DType from, DType to);

// Converts the rows up to the first whose value would change, and returns whether that is all. With
// `may_round`, a float may become the nearest one of its new dtype.
bool ConvertExactly(const Column& column, DType to, bool may_round, Column* out);

}  // namespace rowtree
