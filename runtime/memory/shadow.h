// What unguarded bytes held when they last moved between the host and a device.
//
// A shadow does for a few bytes what the guard does for pages. A launch compares it with the host
// to learn whether they must go in again, and a copy back compares it with the device, so that it
// changes only what kernels have written.
#pragma once

#include "runtime/support/pages.h"

namespace gpuc::runtime {

class Shadow {
public:
  /// Any unguarded part up to this size gets a shadow. A larger one is quicker to send again.
  static constexpr std::size_t smallBytes = std::size_t{64} << 10;

  void keep(Range range, const std::byte *bytes);
  void drop(Range range);
  [[nodiscard]] const RangeSet &kept() const { return valid; }

  /// All of `range` must be kept.
  [[nodiscard]] bool matchesHost(Range range) const;
  /// Writes those of `fetched` to the host that differ from the shadow, or have none.
  void mergeIntoHost(Range range, const std::byte *fetched) const;

private:
  using Page = std::array<std::byte, pageBytes>;

  RangeSet valid;
  std::map<std::uintptr_t, Page> pages;
};

} // namespace gpuc::runtime
