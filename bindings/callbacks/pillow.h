// Decoding the rare formats of images with Pillow.
#pragma once

#include "rowtree/formats/image/image.h"

namespace rowtree::python {

// It takes the GIL, so any thread may call it.
Result<DecodedImage> DecodeWithPillow(std::string_view bytes, const DecodeOptions& options);

}  // namespace rowtree::python
