#include "rowtree/transforms/image/color.h"

#include <array>
#include <cmath>

#include "rowtree/base/cpu.h"

namespace rowtree::vision {
namespace {

using Bytes = std::span<uint8_t>;
using LookupTable = std::array<uint8_t, 256>;
using Histogram = std::array<int64_t, 256>;

Bytes BytesOf(const Pixels& image) {
  return {reinterpret_cast<uint8_t*>(image.data),
          static_cast<size_t>(image.size.area() * image.channels)};
}

// These are the weights of ITU-R BT.601, in 16 bits.
uint8_t Luma(const uint8_t* rgb) {
  return ((rgb[0] * 19595) + (rgb[1] * 38470) + (rgb[2] * 7471) + 0x8000) >> 16;
}

// Moves `value` away from `plain` by `factor`, which must be small enough for an int.
uint8_t Enhance(int plain, int value, float factor) {
  const float moved = static_cast<float>(plain) + (factor * static_cast<float>(value - plain));
  return std::min(std::max(static_cast<int>(moved), 0), 255);
}

void EnhanceAll(Bytes values, int plain, float factor) {
  Vectorized([=] {
    for (uint8_t& value : values) value = Enhance(plain, value, factor);
  });
}

// Calls `work` with the count of channels as a constant, so that its loops can be unrolled.
void WithChannels(const Pixels& image, auto work) {
  if (image.channels == 3) return work(std::integral_constant<size_t, 3>());
  work(std::integral_constant<size_t, 1>());
}

// Changes each channel by the table that `table_for` makes of its histogram.
void MapByHistogram(const Pixels& image, LookupTable (*table_for)(const Histogram&)) {
  WithChannels(image, [table_for, bytes = BytesOf(image)](auto channels) {
    constexpr size_t kChannels = decltype(channels)::value;
    std::array<Histogram, channels> histograms{};
    for (size_t i = 0; i < bytes.size(); i += channels) {
#pragma GCC unroll 3
      for (size_t c = 0; c < kChannels; ++c) ++histograms[c][bytes[i + c]];
    }
    std::array<LookupTable, channels> tables{};
    std::ranges::transform(histograms, tables.begin(), table_for);
    for (uint8_t *pixel = bytes.data(), *const end = pixel + bytes.size(); pixel < end;
         pixel += channels) {
#pragma GCC unroll 3
      for (size_t c = 0; c < kChannels; ++c) pixel[c] = tables[c][pixel[c]];
    }
  });
}

LookupTable Unchanging() {
  LookupTable table{};
  for (int value = 0; value < 256; ++value) table[value] = value;
  return table;
}

std::pair<int, int> RangeOf(const Histogram& counts) {
  int least = 0;
  int most = 255;
  while (counts[least] == 0) ++least;
  while (counts[most] == 0) --most;
  return {least, most};
}

LookupTable Stretching(const Histogram& counts) {
  const auto [least, most] = RangeOf(counts);
  LookupTable table = Unchanging();
  if (least == most) return table;
  const double scale = 255.0 / (most - least);
  for (uint8_t& value : table) {
    value = std::clamp(static_cast<int>((value * scale) - (least * scale)), 0, 255);
  }
  return table;
}

LookupTable Levelling(const Histogram& counts) {
  int64_t below_most = 0;
  for (const int64_t count : std::span(counts).first(RangeOf(counts).second)) below_most += count;
  const int64_t step = below_most / 255;
  LookupTable table = Unchanging();
  if (step == 0) return table;
  for (int64_t below = step / 2, value = 0; value < 256; below += counts[value++]) {
    table[value] = std::min<int64_t>(below / step, 255);
  }
  return table;
}

}  // namespace

void AdjustBrightness(const Pixels& image, float factor) { EnhanceAll(BytesOf(image), 0, factor); }

void AdjustContrast(const Pixels& image, float factor) {
  const auto [height, width] = image.size;
  int64_t sum = 0;
  WithChannels(image, [&](auto channels) {
    Vectorized([&sum, pixels = BytesOf(image).data(), count = height * width] {
      int64_t own = 0;
      for (int64_t i = 0; i < count; ++i) {
        own += decltype(channels)::value == 3 ? Luma(pixels + (3 * i)) : pixels[i];
      }
      sum = own;
    });
  });
  const int64_t area = image.size.area();
  EnhanceAll(BytesOf(image), static_cast<int>(((2 * sum) + area) / (2 * area)), factor);
}

void AdjustSaturation(const Pixels& image, float factor) {
  if (image.channels != 3) return;
  Vectorized([factor, pixels = BytesOf(image).data(), count = image.size.area()] {
    for (uint8_t *pixel = pixels, *const end = pixels + (3 * count); pixel != end; pixel += 3) {
      const int grey = Luma(pixel);
      pixel[0] = Enhance(grey, pixel[0], factor);
      pixel[1] = Enhance(grey, pixel[1], factor);
      pixel[2] = Enhance(grey, pixel[2], factor);
    }
  });
}

// The smoothed image weighs a pixel by 5 and each neighbour by 1. The border stays as it is.
void AdjustSharpness(const Pixels& image, float factor) {
  const Array<uint8_t> original = Array<uint8_t>::CopyOf(BytesOf(image));
  for (int64_t y = 1; y + 1 < image.size.height; ++y) {
    Vectorized([factor, step = image.channels, stride = image.stride,
                from = original.data() + (y * image.stride),
                to = BytesOf(image).data() + (y * image.stride)] {
      const auto three = [step](const uint8_t* at) { return at[-step] + at[0] + at[step]; };
      RT_INDEPENDENT_ITERATIONS
      for (int64_t i = step; i < stride - step; ++i) {
        const uint8_t* const at = from + i;
        const uint16_t sum = three(at - stride) + three(at) + three(at + stride) + (4 * *at) + 6;
        to[i] = Enhance(sum / 13, *at, factor);
      }
    });
  }
}

// A pixel's largest and smallest values stay, and the hue says where each channel lies between.
void ShiftHue(const Pixels& image, float turns) {
  if (image.channels != 3) return;
  const float sixths = 6 * (turns - std::floor(turns));
  Vectorized([sixths, pixels = BytesOf(image).data(), count = image.size.area()] {
    for (uint8_t *pixel = pixels, *const end = pixels + (3 * count); pixel != end; pixel += 3) {
      const int red = pixel[0];
      const int green = pixel[1];
      const int blue = pixel[2];
      const int most = std::max(red, std::max(green, blue));
      const int chroma = most - std::min(red, std::min(green, blue));
      // The hue is in units of which the circle has 6 * chroma.
      const int hue = most == red     ? green - blue
                      : most == green ? blue - red + (2 * chroma)
                                      : red - green + (4 * chroma);
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative, and this vectorises.
      const int turned = hue + static_cast<int>((sixths * static_cast<float>(chroma)) + 0.5F);
      const auto channel = [&](int offset) {
        int k = turned + (offset * chroma);
        k -= k >= 12 * chroma ? 12 * chroma : 0;
        k -= k >= 6 * chroma ? 6 * chroma : 0;
        return most - std::max(std::min(std::min(k, (4 * chroma) - k), chroma), 0);
      };
      pixel[0] = channel(5);
      pixel[1] = channel(3);
      pixel[2] = channel(1);
    }
  });
}

void Posterize(const Pixels& image, int bits) {
  const uint8_t kept = 0xff00 >> bits;
  for (uint8_t& value : BytesOf(image)) value &= kept;
}

void Solarize(const Pixels& image, double threshold) {
  if (threshold > 255) return;
  const auto least = static_cast<uint8_t>(std::ceil(threshold));
  for (uint8_t& value : BytesOf(image)) value = value < least ? value : 255 - value;
}

void AutoContrast(const Pixels& image) { MapByHistogram(image, Stretching); }

void Equalize(const Pixels& image) { MapByHistogram(image, Levelling); }

}  // namespace rowtree::vision
