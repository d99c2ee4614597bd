// The unguarded bytes that one thread's launches have left on the device, as the host's announced
// accesses meet them. abi/deferral.h has the contract.
//
// So that an access needs no lock, the thread keeps this record itself. Other threads can only
// bring data back or make it stale, so it errs on the safe side.
#pragma once

#include "runtime/memory/residency.h"

#include <array>

namespace gpuc::runtime {

class Remainder {
public:
  Remainder(Residency &table, Streams &own) : residency(table), streams(own) {}

  [[nodiscard]] bool isEmpty() const { return used.ranges.empty(); }
  [[nodiscard]] bool overlaps(Range range) const { return used.ranges.overlaps(range); }
  /// Guards what a kernel uses of a copy, and lists the rest. It needs the table's lock.
  void noteUse(const Copy &copy, Range range, bool writes);
  void noteLaunch();
  /// Returns true if the pass announces every access to what has been listed since the last call.
  bool canStay();

  void touch(Range range, bool writes);
  /// Brings back what is listed of `range`, after which the host may use it unannounced.
  void settle(Range range = allMemory);
  void forget(Range range);

private:
  /// What an access of one kind must announce to the table, and the last gaps that were met.
  struct Watched {
    RangeSet ranges;
    std::array<Range, 4> gaps;
    unsigned oldest = 0;

    bool isClear(Range range);
  };

  [[nodiscard]] Range chunkFor(Range range, const RangeSet &watched) const;

  Residency &residency;
  Streams &streams;
  Watched written;
  Watched used;
  std::vector<Range> unchecked;
  /// These two count from the last launch.
  RangeSet fetched;
  std::size_t misses = 0;
};

} // namespace gpuc::runtime
