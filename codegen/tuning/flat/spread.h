// Lets neighbouring lanes of a reduction run neighbouring items.
//
// The order of a reduction gives each thread four consecutive items. Without dense runs, each
// access of a warp then touches four times the lines that it needs. So a warp runs the items of its
// 32 groups in the usual way, 32 apart in each lane, and then hands each value to the lane that is
// to combine it. The order stays the same. codegen/devicelib/gpu/reduce.cpp does the exchange.
//
// In several dimensions, lanes have neighbouring items anyway. There a thread only runs its next
// four items in lockstep, so that their loads are in flight together.
#pragma once

#include "codegen/tuning/coarsen.h"

namespace gpuc::codegen {

/// Does so in the fast variant where the group fits badly, and then drops the group.
void spreadReduction(const KernelIr &kernel, const Slots &slots, const Footprint &footprint,
                     const KernelCost &cost, const abi::Descriptor &descriptor, Groups &groups,
                     EntryPlan &plan);

} // namespace gpuc::codegen
