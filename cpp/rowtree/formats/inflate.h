// Reading gzip and zlib streams.
#pragma once

#include "rowtree/core/file.h"

namespace rowtree {

// Whether `head` starts as a gzip or a zlib stream does.
bool LooksDeflated(std::string_view head);

// Reads through any number of streams end to end. A cut, a wrong checksum, and any other bytes
// after a stream are errors.
std::unique_ptr<ByteStream> Inflate(std::unique_ptr<ByteStream> compressed);

}  // namespace rowtree
