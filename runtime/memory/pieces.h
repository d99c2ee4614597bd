// Chooses how much a fault fetches. A probe takes one page. The pieces grow quickly along a sweep,
// and slowly with scattered accesses, so that either takes few faults for an array of any size.
#pragma once

#include "runtime/support/pages.h"

#include <utility>

namespace gpuc::runtime {

class Pieces {
public:
  /// Returns the pages to serve for an access of `wanted`, which lie within `limits`.
  Range choose(Range wanted, Range limits, bool writes) {
    constexpr std::size_t largest = std::size_t{64} << 20;
    constexpr unsigned missesPerDoubling = 8;
    RangeSet &served = writes ? opened : fetched;
    wanted = pagesAround(wanted);
    const auto servedAt = [&](std::uintptr_t address) {
      return served.overlaps({address, address + 1}) ? served.widened({address, address + 1}).size()
                                                     : 0;
    };
    const std::size_t below = servedAt(wanted.begin - 1);
    const std::size_t above = servedAt(wanted.end);
    const std::size_t scattered = pageBytes << std::min(misses++ / missesPerDoubling, 14U);
    const std::size_t more =
        std::min(largest, std::max({scattered, 2 * below, 2 * above})) - pageBytes;
    const Range piece = above > below
                            ? Range{wanted.begin - std::min(more, wanted.begin), wanted.end}
                            : Range{wanted.begin, wanted.end + more};
    served.add(piece.within(limits));
    return piece.within(limits);
  }

  /// A launch has guarded pages again, so the host's next access starts afresh.
  void reset() {
    if (std::exchange(misses, 0) == 0)
      return;
    fetched.clear();
    opened.clear();
  }

private:
  RangeSet fetched;
  RangeSet opened;
  unsigned misses = 0;
};

} // namespace gpuc::runtime
