// When a GPU runs a kernel's binned variant (codegen/tuning/contention/bins.h), and on how many
// blocks.
#pragma once

#include "runtime/devices/device.h"

namespace gpuc::runtime {

struct BinPlan {
  /// For each block.
  std::uint32_t scratchBytes = 0;
  std::int64_t blocks = 1;

  /// `shape` has a thread for each item or group. The result has fewer, which stride over those.
  [[nodiscard]] Shape narrow(Shape shape) const;
};

/// Nothing if the launch cannot use bins, or is better off without.
std::optional<BinPlan> planBins(const Launch &launch, const GpuDriver::Properties &card);

} // namespace gpuc::runtime
