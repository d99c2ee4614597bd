// When a launch runs a variant in which threads share the loops of their items, and in what shape.
// docs/tuning.md describes the three.
#pragma once

#include "runtime/devices/gpu/gpu_driver.h"

namespace gpuc::runtime {

struct SharedLoop {
  abi::Variant variant;
  /// It covers the whole space.
  Shape shape;
};

/// Returns nothing if none of them suits the launch.
std::optional<SharedLoop> planSharedLoop(const Launch &launch, const GpuDriver::Properties &card,
                                         bool usesMatrixUnits);

} // namespace gpuc::runtime
