// Random changes of colour and shape, with the arguments and the distributions of torchvision's.
//
// Those of colour take uint8 in grey or RGB, and leave masks and boxes alone.
#pragma once

#include "rowtree/transforms/image/draws.h"
#include "rowtree/transforms/image/scene.h"
#include "rowtree/transforms/transform.h"

namespace rowtree::vision {

struct AugmentOptions {
  int64_t bins = 31;  // A magnitude is one of this many, from none to the greatest.
  Interpolation interpolation = Interpolation::kNearest;
  Fill fill = {};
};

// Applies `count` of fourteen operations at one magnitude (Cubuk et al., 2020).
Result<TransformPtr> RandAugment(int64_t count, int64_t magnitude, const AugmentOptions& options);
// Applies one of them at a random magnitude, from wider ranges (Müller and Hutter, 2021).
Result<TransformPtr> TrivialAugmentWide(const AugmentOptions& options);

// Takes the bounds of the brightness, the contrast, the saturation and the hue, and changes those
// that are given in a random order.
using JitterBounds = std::array<std::optional<Bounds>, 4>;
Result<TransformPtr> ColorJitter(const JitterBounds& bounds);

Result<TransformPtr> RandomGrayscale(double probability);

// It takes float32 too.
Result<TransformPtr> GaussianBlur(Size kernel, Bounds sigma);

struct ErasingOptions {
  double probability = 0.5;
  Bounds scale = {0.02, 0.33};
  Bounds ratio = {0.3, 3.3};           // Of the height over the width.
  std::vector<double> value = {0};     // If it is empty, normal noise is written.
  std::optional<bool> channels_first;  // By default, the shape tells.
};

// Overwrites a random rectangle of an image of any dtype.
Result<TransformPtr> RandomErasing(const ErasingOptions& options);

}  // namespace rowtree::vision
