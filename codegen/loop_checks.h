// Takes bounds checks out of inner loops, where a way out would stop unrolling and keep loads from
// overlapping.
//
// An index that moves by a constant is checked at both its ends, before the loop. In a loop that
// only reads, any other index is clamped, and the largest is checked after the loop.
#pragma once

#include "codegen/checks.h"

namespace gpuc::codegen {

/// Where each check fails. The blocks are not split yet.
std::vector<Guard> placeGuards(const KernelIr &kernel, llvm::ArrayRef<Check> checks);

} // namespace gpuc::codegen
