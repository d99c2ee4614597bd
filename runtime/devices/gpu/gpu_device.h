// What all GPUs have in common: choosing an image, shaping a launch, and a stream for each sibling.
#pragma once

#include "runtime/devices/gpu/gpu_driver.h"

namespace gpuc::runtime {

std::unique_ptr<Device> makeGpuDevice(std::unique_ptr<GpuDriver> driver);

} // namespace gpuc::runtime
