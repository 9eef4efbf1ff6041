// Changing the colours of an image in place. It must be dense uint8, in grey or RGB.
//
// All but ShiftHue give exactly the pixels of Pillow's ImageEnhance and ImageOps.
#pragma once

#include "rowtree/formats/image/pixels.h"

namespace rowtree::vision {

// A factor of 1 changes nothing. At 0 the image is black, an even grey, colourless or smoothed.
void AdjustBrightness(const Pixels& image, float factor);
void AdjustContrast(const Pixels& image, float factor);
void AdjustSaturation(const Pixels& image, float factor);
void AdjustSharpness(const Pixels& image, float factor);

// Turns the hue by a share of the full circle.
void ShiftHue(const Pixels& image, float turns);

// Keeps the upper `bits` of each value.
void Posterize(const Pixels& image, int bits);
// Inverts the values from `threshold` up.
void Solarize(const Pixels& image, double threshold);
// Stretches each channel's values to the full range.
void AutoContrast(const Pixels& image);
// Levels each channel's histogram.
void Equalize(const Pixels& image);

}  // namespace rowtree::vision
