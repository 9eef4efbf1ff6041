// Checking and printing the arguments of the steps of images.
#pragma once

#include "rowtree/transforms/image/draws.h"
#include "rowtree/transforms/image/scene.h"

namespace rowtree::vision {

// Identities hold these texts, so they must never change.
std::string PairText(auto first, auto second) { return Cat("(", first, ", ", second, ")"); }
inline std::string SizeText(Size size) { return PairText(size.height, size.width); }
inline std::string BoundsText(Bounds bounds) { return PairText(bounds.first, bounds.second); }
inline std::string NumbersText(std::span<const double> numbers) {
  return Cat("[", Join(numbers, [](double x) { return Cat(x); }), "]");
}

// Returns an argument after a comma, or nothing for the default.
inline std::string FillText(const Fill& fill) {
  const std::string image = fill.image.size() == 1 ? Cat(fill.image[0]) : NumbersText(fill.image);
  if (fill.mask != 0) return Cat(", fill={'image': ", image, ", 'mask': ", fill.mask, "}");
  return fill.image == Fill().image ? "" : Cat(", fill=", image);
}

inline Status CheckProbability(double probability) {
  if (probability >= 0 && probability <= 1) return {};
  return Status::Invalid("the probability must be 0 to 1, not ", probability);
}

inline Status CheckBounds(std::string_view name, Bounds bounds) {
  if (bounds.first > 0 && bounds.first <= bounds.second && std::isfinite(bounds.second)) return {};
  return Status::Invalid(name, " must be two positive numbers, the smaller first, not ",
                         BoundsText(bounds));
}

inline Status CheckWithin(std::string_view name, Bounds bounds, Bounds limits) {
  if (limits.first <= bounds.first && bounds.first <= bounds.second &&
      bounds.second <= limits.second) {
    return {};
  }
  return Status::Invalid(name, " must be two numbers from ", limits.first, " to ", limits.second,
                         ", the smaller first, not ", BoundsText(bounds));
}

// Fails unless there is a weight for each of `count` choices.
inline Status CheckWeights(std::span<const double> weights, size_t count) {
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (weights.size() == count && sum > 0 && std::isfinite(sum) && std::ranges::min(weights) >= 0) {
    return {};
  }
  return Status::Invalid("p must have a weight of 0 or more for each of the ", count,
                         " transforms, and not all 0, not ", NumbersText(weights));
}

}  // namespace rowtree::vision
