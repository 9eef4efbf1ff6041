// Transforming images together with their masks and boxes.
#pragma once

#include "rowtree/transforms/transform.h"

namespace rowtree::vision {

enum class Role : uint8_t { kImage, kMask, kBoxes };

// Returns a joint transform that applies transforms of images to columns with these roles.
Result<TransformPtr> WithRoles(const std::vector<TransformPtr>& transforms,
                               std::vector<Role> roles);

}  // namespace rowtree::vision
