// Gaussian blur.
#pragma once

#include "rowtree/formats/image/pixels.h"

namespace rowtree::vision {

// Blurs a dense image of uint8 or float32 in place. The image is mirrored at its edges, so each of
// its sides must be longer than half the kernel's, which are odd.
void Blur(const Pixels& image, Size kernel, double sigma);

}  // namespace rowtree::vision
