// Saving rows as JSON Lines.
#pragma once

#include "rowtree/formats/shard_format.h"

namespace rowtree {

// Writes each row as a JSON object with a key for each column, as Python's json would.
std::shared_ptr<const ShardFormat> JsonLinesFormat();

// Returns one value as that format writes it.
Result<std::string> JsonText(const Column& column, int64_t row);

}  // namespace rowtree
