// When a GPU runs a kernel's binned variant (codegen/tuning/contention/bins.h), and on how many
// blocks.
#pragma once

#include "runtime/devices/gpu/gpu_driver.h"

namespace gpuc::runtime {

struct BinPlan {
  /// Each block gets this much.
  std::uint32_t scratchBytes = 0;
  std::int64_t blocks = 1;

  /// `shape` has a thread for each item or group. The result has fewer, which stride over those.
  [[nodiscard]] Shape narrow(Shape shape) const;
};

/// Returns nothing if the launch cannot use bins, or is better off without.
std::optional<BinPlan> planBins(const Launch &launch, const GpuDriver::Properties &card);

} // namespace gpuc::runtime
