// The table of allocations: says what a pointer of the host's points into.
#pragma once

#include "runtime/allocations/heap.h"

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

/// Returns true if `targetOf` would say so, and is much quicker where it would not.
inline bool isFreed(std::uintptr_t pointer) {
  return heap::isRecorded.load(std::memory_order_relaxed) && heap::wasFreed(pointer) &&
         targetOf(pointer).kind == Target::Kind::Freed;
}

/// Returns false if some page of the range does not exist.
bool isMapped(Range range);

} // namespace gpuc::runtime
