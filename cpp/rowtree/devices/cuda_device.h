// Copying to an NVIDIA GPU while it computes.
#pragma once

#include "rowtree/devices/device.h"

namespace rowtree::cuda {

Result<std::unique_ptr<Device>> OpenDevice(int index);

}  // namespace rowtree::cuda
