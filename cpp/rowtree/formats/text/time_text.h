// Dates and times as text.
#pragma once

#include <optional>

#include "rowtree/data/dtype.h"

namespace rowtree {

// Parses ISO 8601 without a zone, such as "2024-05-01" or "2024-05-01 12:30:05.25", as a count of
// the units of a datetime dtype. Returns nothing if that dtype cannot hold the time exactly.
std::optional<int64_t> ParseTime(std::string_view text, DType dtype);

}  // namespace rowtree
