// The transform that decodes sound.
#pragma once

#include "rowtree/formats/audio/sound.h"
#include "rowtree/transforms/transform.h"

namespace rowtree::audio {

// Decodes a file, in any form that file_value.h allows, to float32. One channel has the shape
// [samples], and several have [channels, samples]. `mono` takes their mean.
Result<TransformPtr> Decode(std::optional<int64_t> sample_rate = std::nullopt, bool mono = false,
                            int64_t max_samples = kDefaultMaxSamples);

}  // namespace rowtree::audio
