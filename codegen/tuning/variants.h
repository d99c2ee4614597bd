// The variants that a GPU may run in place of the fast one. docs/tuning.md describes them.
#pragma once

#include "codegen/tuning/coarsen.h"
#include "codegen/tuning/loops/sharing.h"

namespace gpuc::codegen {

/// Returns true if so many of the item's accesses lie outside the group's dense runs that a thread
/// should not run neighbouring items.
bool fitsBadly(const Group &group, llvm::Function &item, const Footprint &footprint);

/// Makes these from the final item and parameters. It notes its choices in `descriptor`, and drops
/// the plain group if a tile or single items serve better.
TunedItems tuneItem(const KernelIr &kernel, const Slots &slots, const Footprint &footprint,
                    const KernelCost &cost, Groups &groups, abi::Descriptor &descriptor);

/// Tells the runtime what a launch must check before it may run the fast variant.
void describeLaunch(const Footprint &footprint, const Runs &runs, const Groups &groups,
                    const KernelCost &cost, abi::Descriptor &descriptor);

void generateTunedEntries(const KernelIr &kernel, const Slots &slots,
                          const abi::Descriptor &descriptor, const TunedItems &items);

} // namespace gpuc::codegen
