// Shearing, shifting and rotating images.
#pragma once

#include "rowtree/transforms/image/resample.h"

namespace rowtree::vision {

// A map of the plane. The pixel in the top left corner has its centre at (0.5, 0.5).
struct Affine {
  struct Line {
    double x, y, offset;
    double operator()(double at_x, double at_y) const { return (x * at_x) + (y * at_y) + offset; }
  };

  Line x{1, 0, 0};
  Line y{0, 1, 0};

  Affine Inverse() const;
};

// Returns an image of the same size, in which each point shows the point of `image` that `source`
// gives, or else the pixel `fill`. Only uint8 can be interpolated. It follows Pillow's `transform`.
Pixels Warp(const Pixels& image, const Affine& source, Interpolation interpolation,
            std::string_view fill);

}  // namespace rowtree::vision
