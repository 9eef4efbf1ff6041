#include "rowtree/transforms/image/blur.h"

#include <cmath>
#include <vector>

#include "rowtree/transforms/image/blend.h"

namespace rowtree::vision {
namespace {

// Weights further than six sigmas out are too small for a float to add, and are left out.
std::vector<float> GaussianWeights(int64_t length, double sigma) {
  const auto reach = static_cast<int64_t>(std::min(static_cast<double>(length >> 1), 6 * sigma));
  std::vector<double> curve;
  double sum = 0;
  for (int64_t x = -reach; x <= reach; ++x) {
    const double distance = static_cast<double>(x) / sigma;
    sum += curve.emplace_back(std::exp(-distance * distance / 2));
  }
  std::vector<float> weights(curve.size());
  std::ranges::transform(curve, weights.begin(),
                         [&](double y) { return static_cast<float>(y / sum); });
  return weights;
}

int64_t Mirrored(int64_t at, int64_t length) {
  return length - 1 - std::abs(length - 1 - std::abs(at));
}

template <typename T>
void BlurValues(const Pixels& image, std::span<const float> down, std::span<const float> across) {
  const auto [height, width] = image.size;
  const int64_t channels = image.channels;
  const int64_t line = width * channels;
  const int64_t above = std::ssize(down) / 2;
  const int64_t left = std::ssize(across) / 2;

  const Array<float> padded(line + (2 * left * channels));
  float* const middle = padded.data() + (left * channels);
  const Array<float> smeared((height + (2 * above)) * line);
  for (int64_t y = -above; y < height + above; ++y) {
    std::copy_n(reinterpret_cast<const T*>(image.at(Mirrored(y, height))), line, middle);
    for (int64_t i = 1; i <= left; ++i) {
      for (const int64_t x : {-i, width - 1 + i}) {
        std::copy_n(middle + (Mirrored(x, width) * channels), channels, middle + (x * channels));
      }
    }
    BlendFloats(padded.data(), channels, across, &smeared[(y + above) * line], line);
  }
  for (int64_t y = 0; y < height; ++y) {
    BlendFloats(&smeared[y * line], line, down, middle, line);
    constexpr float kRounding = std::is_integral_v<T> ? 0.5F : 0;
    std::transform(middle, middle + line, reinterpret_cast<T*>(image.at(y)),
                   [](float value) { return static_cast<T>(value + kRounding); });
  }
}

}  // namespace

void Blur(const Pixels& image, Size kernel, double sigma) {
  const auto blur = image.dtype == DType::kUInt8 ? BlurValues<uint8_t> : BlurValues<float>;
  blur(image, GaussianWeights(kernel.height, sigma), GaussianWeights(kernel.width, sigma));
}

}  // namespace rowtree::vision
