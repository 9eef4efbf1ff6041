#include "rowtree/transforms/image/image_checks.h"

#include "rowtree/transforms/image/layout.h"

namespace rowtree::vision {
namespace {

constexpr int64_t kMaxCoordinates = 8;  // A rotated box has four corners.

bool HasKnownSize(const Shape& shape) { return shape[0] != kVaries && shape[1] != kVaries; }

int64_t ChannelsOf(const ValueType& type) { return type.shape.size() == 2 ? 1 : type.shape[2]; }

bool HasImageRank(const ValueType& type) {
  return !IsVariable(type.dtype) && (type.shape.size() == 2 || type.shape.size() == 3);
}

// Returns whether the height and width of `large` are the same whole multiple of those of `small`.
bool IsEnlargementOf(const Shape& large, const Shape& small) {
  if (small[0] < 1 || large[0] <= small[0] || large[0] % small[0] != 0) return false;
  return large[1] == large[0] / small[0] * small[1];
}

// Boxes and points have a few numbers in each line, and a size that is unlike the image's.
bool LooksLikeCoordinates(const ValueType& value, const ValueType& image) {
  if (IsEnlargementOf(image.shape, value.shape)) return false;
  if (value.shape[0] == image.shape[0] && value.shape[1] == image.shape[1]) return false;
  if (value.shape.size() == 2) {
    return value.shape[1] <= kMaxCoordinates &&
           (image.shape.size() == 3 || image.shape[1] > kMaxCoordinates);
  }
  // These are the points of several objects, each with an x, a y and perhaps a flag.
  return value.dtype != DType::kUInt8 && (value.shape[2] == 2 || value.shape[2] == 3) &&
         value.shape[0] < image.shape[0] &&
         (value.dtype != image.dtype || value.shape[1] <= kMaxCoordinates);
}

Status NotPixels(const ValueType& type) {
  return Status::Invalid(
      type, " looks like boxes or points, and this step would move their numbers as if they were ",
      "pixels: give the columns roles, as in map(steps, {'image': 'image', 'boxes': 'boxes'}). ",
      "Points need a function, as in map(fn, ['image', 'points'], rng=True). If it is an image, ",
      "add an axis of channels to it");
}

}  // namespace

Status CheckImage(const ValueType& type) {
  if (!HasImageRank(type)) {
    return Status::Invalid("an image has numbers in a shape of [height, width] or [height, width, ",
                           "channels], and this is ", type, ": Decode first, and batch last");
  }
  if (NumElements(type.shape) > 0) return {};
  return Status::Invalid("the image is empty, ", type, ": filter it out");
}

Status CheckFill(const Fill& fill, const ValueType& image) {
  const int64_t channels =
      ChannelsOf(image) == kVaries ? std::ssize(fill.image) : ChannelsOf(image);
  return PixelOf(fill.image, image.dtype, channels).status().At("fill");
}

Status CheckChannelsLast(const ValueType& type) {
  const Shape& shape = type.shape;
  if (shape.size() != 3 || shape[0] == kVaries || shape[0] > kMaxChannels ||
      shape[1] <= kMaxChannels || shape[2] <= kMaxChannels) {
    return {};
  }
  return Status::Invalid("the image, ", type, ", has its channels first, and this step needs them ",
                         "last: move HWC2CHW() to the end, or begin the steps with ",
                         "lambda image: image.transpose(1, 2, 0)");
}

Status CheckNotBoxes(const ValueType& type) {
  const bool boxes = type.shape.size() == 2 && type.shape[1] == 4 && type.dtype != DType::kUInt8 &&
                     type.dtype != DType::kBool;
  return boxes ? NotPixels(type) : Status();
}

Status CheckAlike(const Geometry& geometry, const ValueType& value, const ValueType& other) {
  if (!geometry.moves || !HasImageRank(value) || !HasImageRank(other)) return {};
  if (HasKnownSize(value.shape) && HasKnownSize(other.shape)) {
    if (LooksLikeCoordinates(value, other)) return NotPixels(value);
    if (geometry.crops_by_pixels && IsEnlargementOf(other.shape, value.shape)) {
      return Status::Invalid(
          "a crop of one size would show different parts of ", value, " and ", other,
          ": crop a pair of two scales in one function, as in map(fn, ['low', 'high'], rng=True). ",
          "If the images are unrelated, give each a map of its own");
    }
  }
  if (geometry.blends && IsInteger(value.dtype) && ChannelsOf(value) == 1 &&
      ChannelsOf(other) > 1) {
    return Status::Invalid(
        value, " beside ", other, " looks like a mask, whose classes this step ",
        "would blend: give it the role 'mask', or pass interpolation='nearest'. ",
        "If it holds amounts, ", "Cast('float32') it first");
  }
  return {};
}

}  // namespace rowtree::vision
