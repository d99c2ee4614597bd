// Decides which of a buffer's pages the guard may protect.
#pragma once

#include "runtime/memory/residency.h"

namespace gpuc::runtime {

/// Returns true if the caller runs on its thread's own stack, and `range` does not lie there.
bool isOffOwnStack(Range range);

/// Vets the pages of `copy` that hold nothing but `buffer`, or other bytes of its own allocation.
void vetPages(Residency &residency, Reservation &reservation, const Copy &copy, Range buffer);

} // namespace gpuc::runtime
