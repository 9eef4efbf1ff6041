// Applying transforms of images by chance.
#pragma once

#include "rowtree/transforms/transform.h"

namespace rowtree::vision {

// Applies all of the transforms with this probability, and otherwise none.
Result<TransformPtr> RandomApply(const std::vector<TransformPtr>& transforms, double probability);

// Applies one of the transforms, which it picks by their weights.
Result<TransformPtr> RandomChoice(const std::vector<TransformPtr>& transforms,
                                  const std::vector<double>& weights);

}  // namespace rowtree::vision
