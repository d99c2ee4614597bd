// Lets the CPU run a flat space row by row. Within a row no quotient of the index changes and each
// remainder counts up, so the loop over it divides nothing and can be vectorised. The items keep
// their order.
#pragma once

#include "codegen/analysis/cost.h"
#include "codegen/lowering/entry.h"

namespace gpuc::codegen {

/// Gives the fast variant that loop, if the kernel has one dimension and divides its index.
void splitIntoRows(const KernelIr &kernel, const Slots &slots, const KernelCost &cost,
                   const abi::Descriptor &descriptor, EntryPlan &plan);

} // namespace gpuc::codegen
