// The table of host ranges that stay on the device, and of which side's copy is stale.
#pragma once

#include "runtime/pool.h"
#include "runtime/ranges.h"
#include "runtime/report.h"

#include <gpuc/detail/entry_points.hpp>

#include <list>

namespace gpuc::runtime {

class Residency {
public:
  /// A range that a `gpuc::resident` keeps, or that an accessor lends to the host.
  struct Lease {
    Range range;
    bool readOnly = false;
  };

  /// The device copy of a range. Claims that overlap share one.
  struct Copy {
    Range range;
    Pool::Block block;
    /// Where `range` begins on the device.
    std::byte *device = nullptr;
    RangeSet staleOnHost;
    RangeSet staleOnDevice;

    [[nodiscard]] std::byte *translate(std::uintptr_t host) const {
      return device + static_cast<std::ptrdiff_t>(host - range.begin);
    }
  };

  Residency(Device &target, Pool &memory, Report &counters)
      : device(target), pool(memory), report(counters) {}

  Lease *keep(Range range, bool readOnly);
  void release(Lease *claim);
  Lease *open(Range range, detail::host_access access);
  void close(Lease *loan);

  /// Why a kernel may not use a range now, to follow its name; null if it may.
  [[nodiscard]] const char *objection(Range range, bool writes) const;

  /// Whether `range` has the same bytes as the host's side of resident data that is out of date
  /// there.
  [[nodiscard]] bool repeatsStaleData(Range range);

  /// The copy that holds all of `range`, if any.
  Copy *find(Range range);
  void updateDevice(Copy &copy, Range range);
  void noteDeviceWrite(Copy &copy, Range range);

  /// Brings everything back, and keeps nothing on the device from now on.
  void retire();

  void updateHost(Range range);
  void noteHostWrite(Range range);

  /// It grows whenever anything in the table changes.
  [[nodiscard]] std::uint64_t revision() const { return changes; }

private:
  template <class Visit> void forEachCopy(Range range, Visit visit);
  [[nodiscard]] std::vector<Range> claimedWithin(Range range) const;
  void rebuild(Range range);

  Device &device;
  Pool &pool;
  Report &report;
  std::list<Lease> claims;
  std::list<Lease> loans;
  std::size_t readOnlyClaims = 0;
  std::uint64_t changes = 0;
  bool isRetired = false;
  /// By the end of the range. A device that works in place has none.
  std::map<std::uintptr_t, Copy> copies;
};

} // namespace gpuc::runtime
