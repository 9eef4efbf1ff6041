// Transforms of images: arrays of height by width, or of height by width by channels.
#pragma once

#include "rowtree/formats/image/image.h"
#include "rowtree/transforms/image/draws.h"
#include "rowtree/transforms/image/scene.h"
#include "rowtree/transforms/transform.h"

namespace rowtree::vision {

// Decodes a file, in any form that file_value.h allows. Masks are decoded unchanged.
Result<TransformPtr> Decode(const DecodeOptions& options = {}, bool apply_orientation = false);

Result<TransformPtr> Resize(Size size, const Filter& filter = {});
Result<TransformPtr> ResizeShorterSide(int64_t length, const Filter& filter = {});

// Pads a smaller image with zeros. With `pad_before`, the larger half of an odd padding goes above
// and on the left, as in MindSpore.
Result<TransformPtr> CenterCrop(Size size, bool pad_before = false);

struct CropPadding {
  int64_t left = 0;
  int64_t top = 0;
  int64_t right = 0;
  int64_t bottom = 0;
  bool if_needed = false;  // Also pad a small image, so that it can lie anywhere in the crop.
  Fill fill = {};
};

Result<TransformPtr> RandomCrop(Size size, const CropPadding& padding = {});

// `scale` bounds the share of the area that is cropped, and `ratio` its width over its height.
Result<TransformPtr> RandomResizedCrop(Size size, Bounds scale = {0.08, 1},
                                       Bounds ratio = {3.0 / 4, 4.0 / 3},
                                       const Filter& filter = {});

Result<TransformPtr> RandomHorizontalFlip(double probability = 0.5);

// Computes (value * scale - mean) / deviation in float32. A list has one value, or one for each
// channel. Without `scale` it uses 1, and refuses pixels whose range does not suit the statistics.
Result<TransformPtr> Normalize(const std::vector<double>& mean,
                               const std::vector<double>& deviation, bool channels_first = false,
                               std::optional<double> scale = std::nullopt);

TransformPtr HwcToChw();

}  // namespace rowtree::vision
