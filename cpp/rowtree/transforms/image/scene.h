// What a step of images works on: the images of one row, with their masks and boxes.
#pragma once

#include "rowtree/transforms/image/boxes.h"
#include "rowtree/transforms/image/lazy_image.h"

namespace rowtree::vision {

// The values for what lies outside an image.
struct Fill {
  std::vector<double> image = {0};  // One for all channels, or one for each.
  double mask = 0;
};

// Returns the bytes of one pixel of `dtype` with these values. It fails unless they fit exactly.
Result<std::string> PixelOf(std::span<const double> values, DType dtype, int64_t channels);

// A step draws its geometry once, for `size()`, and the scene moves everything by it. Steps that
// change values go to `images` alone. There is at least one image.
struct Scene {
  std::vector<LazyImage> images;
  std::vector<LazyImage> masks = {};
  std::vector<Boxes> boxes = {};

  Size size() const { return images[0].size(); }
  // Fails unless all the images and masks have that size.
  Status CheckOneSize() const;

  Status Crop(const Box& box, const Fill& fill = {});
  Status Resize(Size to, const Filter& filter);
  Status Flip();
  // `source` maps each point of the result to the point that it shows.
  Status Warp(const Affine& source, Interpolation interpolation, const Fill& fill);

  // Calls `change(const Pixels&)` on each image, which it may write to.
  Status Recolor(const auto& change) {
    for (LazyImage& image : images) {
      RT_ASSIGN(const Pixels pixels, image.Edit());
      change(pixels);
    }
    return {};
  }
};

}  // namespace rowtree::vision
