// The table of GPU back ends. No other file outside a vendor's folder names a vendor.
#pragma once

#include "runtime/devices/gpu/gpu_driver.h"

namespace gpuc::runtime {

Probe probeCuda(int ordinal);
Probe probeHip(int ordinal);

struct Vendor {
  /// The name in `GPUC_DEVICE`.
  std::string_view name;
  Probe (*probe)(int ordinal);
};

/// The vendors, in order of preference.
inline constexpr std::array<Vendor, 2> vendors{{{"cuda", probeCuda}, {"hip", probeHip}}};

} // namespace gpuc::runtime
