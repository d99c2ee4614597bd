// The table of allocations: says what a pointer of the host's points into.
#pragma once

#include "runtime/support/ranges.h"

namespace gpuc::runtime {

struct Target {
  enum class Kind : std::uint8_t {
    Known,
    Freed,
    /// Code that no hook has seen has allocated it, or it is no valid memory at all.
    Unknown
  };

  Kind kind = Kind::Unknown;
  /// This is empty unless the kind is `Known`. The pointer may be its end.
  Range range = {};
  /// True if the pointer may also be the end of a neighbour, since the two have no gap between
  /// them.
  bool mayEndNeighbour = false;
};

Target targetOf(std::uintptr_t pointer);

/// Returns false if some page of the range does not exist.
bool isMapped(Range range);

} // namespace gpuc::runtime
