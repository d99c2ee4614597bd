// Makes the threads of a GPU's block run a team together.
#pragma once

#include "codegen/lowering/entry.h"
#include "codegen/teams/barriers.h"

namespace gpuc::codegen {

/// Turns each phase's loops into one round of all threads, with the barriers between them. The plan
/// holds only until the checks get their branches.
void spreadOverThreads(const KernelIr &kernel, Slots &slots, const BarrierPlan &plan,
                       abi::Descriptor &descriptor);

/// A thread that fails ends itself. The others must not go on with what it has left unwritten, on
/// which a loop may depend, so this pass makes them end at their next barrier.
void endTogether(const KernelIr &kernel, Slots &slots, abi::Descriptor &descriptor);

/// Has the entry functions give each team a block, or a row of one.
void enterByBlocks(const KernelIr &kernel, const abi::Descriptor &descriptor, EntryPlan &plan);

} // namespace gpuc::codegen
