// Refusals of values that a transform of images could take, but would give a wrong result for.
// python/rowtree/_operators/image_checks.py has those that follow from the earlier steps of a plan.
#pragma once

#include "rowtree/transforms/image/scene.h"

namespace rowtree::vision {

// How a step changes the positions and the values of pixels.
struct Geometry {
  bool moves = false;            // It crops, flips or resizes.
  bool blends = false;           // It interpolates between neighbouring values.
  bool crops_by_pixels = false;  // It crops a number of pixels, rather than a share of the image.
  bool recolors = false;

  void Merge(const Geometry& other) {
    moves |= other.moves;
    blends |= other.blends;
    crops_by_pixels |= other.crops_by_pixels;
    recolors |= other.recolors;
  }
};

// Fails unless the type has numbers in two or three dimensions, none of length 0.
Status CheckImage(const ValueType& type);

// Each check passes if the lengths that would decide it are not known yet.

Status CheckChannelsLast(const ValueType& type);
Status CheckNotBoxes(const ValueType& type);
Status CheckFill(const Fill& fill, const ValueType& image);

// Fails if the step would be wrong for `value`, which goes through it with `other` in the same row.
Status CheckAlike(const Geometry& geometry, const ValueType& value, const ValueType& other);

}  // namespace rowtree::vision
