// Decoding WAV, AIFF, FLAC, Ogg and MP3 with libsndfile, and resampling with libsoxr.
#pragma once

#include "rowtree/base/status.h"
#include "rowtree/data/buffer.h"

namespace rowtree {

inline constexpr int64_t kDefaultMaxSamples = int64_t{1} << 28;  // It is 1 GiB of floats.
inline constexpr int64_t kMaxSampleRate = 3'072'000;

struct Sound {
  int64_t sample_rate;
  int64_t channels;
  Array<float> samples;  // Each frame has one of each channel.

  int64_t frames() const { return samples.size() / channels; }
};

// Integers are scaled to [-1, 1). `max_samples` bounds the samples of all channels together.
Result<Sound> DecodeSound(std::string_view file, int64_t max_samples);

// Uses libsoxr's high quality, which is its default.
Result<Sound> Resample(const Sound& sound, int64_t sample_rate, int64_t max_samples);

// Only the decoder and the resampler call it.
Status CheckSampleLimit(int64_t frames, int64_t channels, int64_t max_samples);

}  // namespace rowtree
