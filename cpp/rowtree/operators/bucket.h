// Batching rows of like length together.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/operators/padding.h"

namespace rowtree {

// Bucket i takes the rows whose `column` is at least boundaries[i - 1] long, and shorter than
// boundaries[i].
struct Buckets {
  std::string column;
  std::vector<int64_t> boundaries;
  std::vector<int64_t> batch_sizes;  // One more than the boundaries.
  bool drop_remainder = false;
  // The dimension that is the length, counted from the last if it is negative. It may be left out
  // where the column has only one, or the plan shows that only the first varies.
  std::optional<int64_t> axis = std::nullopt;
};

// A bucket leaves as a padded batch once it is full. What is left at the end goes in bucket order.
Result<NodePtr> BucketByLength(const NodePtr& input, Buckets buckets, Padding padding = {});

}  // namespace rowtree
