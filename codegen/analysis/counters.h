// Proves that a slot from an atomic counter is the item's own, as in `list[atomic_add(count, 1)] =
// i`.
#pragma once

#include "codegen/analysis/footprint.h"

namespace gpuc::codegen {

/// Gives the role `Counted` to the accesses of each buffer that the kernel uses only at such slots,
/// and to their counter's.
void findCountedSlots(const KernelIr &kernel, Footprint &footprint);

} // namespace gpuc::codegen
