// How an error names a row, and the records that it was made from.
#pragma once

#include "rowtree/data/chunk.h"

namespace rowtree {

// Returns ", from 'a.tfrecord', row 7" for these rows, or nothing if they come from no file. It may
// read part of a file to count its records. The message has the fields that all the records share.
Message FromFiles(const Chunk& chunk, int64_t first, int64_t count = 1);

// Returns "row 12, from 'a.tfrecord', row 7". The first number is the one in the row's id.
Message NameRow(const Chunk& chunk, int64_t row);

}  // namespace rowtree
