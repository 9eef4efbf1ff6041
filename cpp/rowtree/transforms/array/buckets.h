// Transforms that replace each element with the number of its bucket, as an int64.
#pragma once

#include <variant>
#include <vector>

#include "rowtree/transforms/transform.h"

namespace rowtree::transforms {

// The bucket is XXH64(bytes, seed) % buckets. An integer of any dtype is hashed as 8 little-endian
// bytes, in two's complement. Trained models depend on these values, so they must never change.
Result<TransformPtr> Hash(int64_t buckets, uint64_t seed = 0);

using Boundary = std::variant<int64_t, uint64_t, double>;

// The bucket is the count of the boundaries that are at most the element. Neither is rounded to
// compare them. NaN has no bucket, and gives a null.
Result<TransformPtr> Bucketize(std::span<const Boundary> boundaries);

}  // namespace rowtree::transforms
