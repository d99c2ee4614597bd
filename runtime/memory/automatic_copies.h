// One host thread's automatic copies, as the host's accesses meet them. abi/deferral.h has the
// contract.
//
// The copies are in the residency table. So that an access needs no lock, the thread keeps its own
// record of what its launches have used and written. Other threads can only bring data back or make
// it stale, so that record errs on the safe side.
#pragma once

#include "abi/deferral.h"
#include "runtime/memory/residency.h"

#include <array>

namespace gpuc::runtime {

inline constinit thread_local abi::DeferredWindow deferredWindow{};

/// Only its own thread uses it.
class AutomaticCopies {
public:
  AutomaticCopies(Residency &table, Streams &own) : residency(table), streams(own) {}

  [[nodiscard]] static bool isEmpty() { return deferredWindow.end == 0; }
  /// Returns true if `range` overlaps the hull of the thread's copies.
  [[nodiscard]] static bool mayOverlap(Range range) { return range.overlaps(window()); }
  /// Returns true if a launch from the caller's frame may leave `range` on the device.
  bool accepts(Range range);
  /// Must be called when the object passes to another thread.
  void forgetStack() { stack.reset(); }

  /// These two come before the kernel starts. A copy that has grown had `oldBytes`.
  void noteCopy(Range range, std::size_t oldBytes = 0);
  void noteUse(Range range, bool writes);
  void noteLaunch();
  [[nodiscard]] bool isCrowded() const;

  /// If a copy fails again and again, these two drop all automatic copies and throw.
  void touch(Range range, bool writes);
  void flush();
  /// Announces a write of all of `range`. A failed copy is left for a later call to meet again.
  void overwrite(Range range);
  void forget(Range range);

private:
  static Range window() { return {deferredWindow.begin, deferredWindow.end}; }

  /// What an access of one kind must announce to the table, and the last gaps that were met.
  struct Watched {
    RangeSet ranges;
    std::array<Range, 4> gaps;
    unsigned oldest = 0;

    bool isClear(Range range);
  };

  [[nodiscard]] Range chunkFor(Range range, const RangeSet &watched) const;
  void announce(Range range, bool writes);
  void bringBack(Range range, bool writes);
  void bringAllBack();
  void removeAll(bool bringsBack);
  template <class Call> void orDropAll(Call call);
  void reset();

  Residency &residency;
  Streams &streams;
  std::optional<Range> stack;
  Watched written;
  Watched used;
  /// These two are upper bounds, until the next flush.
  std::size_t copies = 0;
  std::size_t bytes = 0;
  /// These three count from the last launch.
  RangeSet fetched;
  std::size_t misses = 0;
  std::size_t touches = 0;
};

} // namespace gpuc::runtime
