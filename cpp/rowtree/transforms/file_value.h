// The values that hold a whole file, such as a picture or a recording, for a decoder.
#pragma once

#include "rowtree/transforms/transform.h"

namespace rowtree {

// Fails unless a value of this type may hold one file: as bytes, as a list of uint8, or as Hugging
// Face's record of `bytes` and `path`. `what` is a noun, as in "image".
Status CheckHoldsFile(const ValueType& type, std::string_view what);

// Returns the file in a row that is not null. A record without bytes names a local file.
Result<Array<char>> FileIn(const Column& column, int64_t row);

// Takes the two columns of such records, and gives each row that has only a path its bytes.
TransformPtr ReadMissingBytes();

}  // namespace rowtree
