// MixUp and CutMix, which mix each image of a batch with the one before it, and the labels alike.
#pragma once

#include "rowtree/transforms/transform.h"

namespace rowtree::vision {

struct Mixer {
  enum class Kind : uint8_t {
    kNone,
    kMixUp,   // Blends the images (Zhang et al., 2018).
    kCutMix,  // Pastes a rectangle (Yun et al., 2019).
  };

  Kind kind = Kind::kNone;
  double alpha = 1;                    // The share is drawn from Beta(alpha, alpha).
  std::optional<int64_t> num_classes;  // Labels that are class numbers need it.
  std::optional<bool> channels_first;  // By default, the shape tells.
};

// Returns a joint transform of the images and the labels, which applies one of the mixers to each
// batch. The labels become float32 shares of the classes, even if it picks kNone.
Result<TransformPtr> MixBatch(std::vector<Mixer> mixers, std::vector<double> weights);

}  // namespace rowtree::vision
