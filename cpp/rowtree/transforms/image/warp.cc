#include "rowtree/transforms/image/warp.h"

#include <array>
#include <cmath>
#include <cstring>

namespace rowtree::vision {
namespace {

// Pillow picks the nearest pixel with this many bits after the point, which decides the ties.
constexpr int kFractionBits = 16;

int64_t ToFixed(double value) {
  return std::llround(std::floor(std::ldexp(value, kFractionBits) + 0.5));
}

// `bytes` is the size of a pixel, as a constant if that is a usual one.
void WarpNearest(const Pixels& image, const Affine& source, const char* fill, auto bytes,
                 const Pixels& out) {
  const auto height = static_cast<uint64_t>(image.size.height);
  const auto width = static_cast<uint64_t>(image.size.width);
  const char* const data = image.data;
  const int64_t stride = image.stride;
  const int64_t x_across = ToFixed(source.x.x);
  const int64_t y_across = ToFixed(source.y.x);
  for (int64_t row = 0; row < out.size.height; ++row) {
    int64_t x = ToFixed(source.x(0.5, 0.5)) + (row * ToFixed(source.x.y));
    int64_t y = ToFixed(source.y(0.5, 0.5)) + (row * ToFixed(source.y.y));
    for (char *to = out.at(row), *const end = out.at(row + 1); to < end; to += bytes) {
      const uint64_t column = x >> kFractionBits;
      const uint64_t line = y >> kFractionBits;
      const bool inside = column < width && line < height;
      std::memcpy(to, inside ? data + (line * stride) + (column * bytes) : fill, bytes);
      x += x_across;
      y += y_across;
    }
  }
}

// Each gives the value at `t` of the way between the middle two samples.
double Interpolate(const std::array<double, 2>& v, double t) { return v[0] + ((v[1] - v[0]) * t); }
// This is Keys's cubic with a = -1.
double Interpolate(const std::array<double, 4>& v, double t) {
  const double square = (2 * (v[0] - v[1])) + v[2] - v[3];
  const double cube = v[1] - v[0] - v[2] + v[3];
  return v[1] + (t * (v[2] - v[0] + (t * (square + (t * cube)))));
}

// The offsets of the samples around a point along one axis, which repeats its ends.
template <size_t kTaps>
struct Neighbours {
  Neighbours(double point, int64_t length, int64_t step) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the point is not negative.
    const int64_t before = static_cast<int64_t>(point + 0.5) - 1;
    share = point - 0.5 - static_cast<double>(before);
    for (int64_t tap = 0; tap < std::ssize(offsets); ++tap) {
      offsets[tap] =
          step * std::clamp<int64_t>(before + tap + 1 - (std::ssize(offsets) / 2), 0, length - 1);
    }
  }

  std::array<int64_t, kTaps> offsets{};
  double share;
};

template <size_t kTaps>
void WarpSmoothly(const Pixels& image, const Affine& source, const char* fill, const Pixels& out) {
  const auto [height, width] = image.size;
  const int64_t channels = image.channels;
  const auto* const data = reinterpret_cast<const uint8_t*>(image.data);
  auto* to = reinterpret_cast<uint8_t*>(out.data);
  for (int64_t row = 0; row < height; ++row) {
    for (int64_t column = 0; column < width; ++column, to += channels) {
      const double x = source.x(static_cast<double>(column) + 0.5, static_cast<double>(row) + 0.5);
      const double y = source.y(static_cast<double>(column) + 0.5, static_cast<double>(row) + 0.5);
      if (x < 0 || y < 0 || x >= static_cast<double>(width) || y >= static_cast<double>(height)) {
        std::memcpy(to, fill, channels);
        continue;
      }
      const Neighbours<kTaps> across(x, width, channels);
      const Neighbours<kTaps> down(y, height, image.stride);
      for (int64_t c = 0; c < channels; ++c) {
        std::array<double, kTaps> lines{};
#pragma GCC unroll 4
        for (size_t i = 0; i < kTaps; ++i) {
          std::array<double, kTaps> line{};
#pragma GCC unroll 4
          for (size_t j = 0; j < kTaps; ++j)
            line[j] = data[down.offsets[i] + across.offsets[j] + c];
          lines[i] = Interpolate(line, across.share);
        }
        to[c] = std::clamp(static_cast<int>(Interpolate(lines, down.share)), 0, 255);
      }
    }
  }
}

}  // namespace

Affine Affine::Inverse() const {
  const double area = (x.x * y.y) - (x.y * y.x);
  Affine inverse{{y.y / area, -x.y / area, 0}, {-y.x / area, x.x / area, 0}};
  inverse.x.offset = -inverse.x(x.offset, y.offset);
  inverse.y.offset = -inverse.y(x.offset, y.offset);
  return inverse;
}

Pixels Warp(const Pixels& image, const Affine& source, Interpolation interpolation,
            std::string_view fill) {
  const Pixels out = Pixels::Make(image.size, image.channels, image.dtype);
  if (interpolation == Interpolation::kBilinear) {
    WarpSmoothly<2>(image, source, fill.data(), out);
  } else if (interpolation == Interpolation::kBicubic) {
    WarpSmoothly<4>(image, source, fill.data(), out);
  } else if (fill.size() == 3) {
    WarpNearest(image, source, fill.data(), std::integral_constant<size_t, 3>(), out);
  } else if (fill.size() == 1) {
    WarpNearest(image, source, fill.data(), std::integral_constant<size_t, 1>(), out);
  } else {
    WarpNearest(image, source, fill.data(), fill.size(), out);
  }
  return out;
}

}  // namespace rowtree::vision
