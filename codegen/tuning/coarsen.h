// Lets a GPU thread run several neighbouring items, so that it moves 16 bytes at a time.
//
// The group's part of each dense run is loaded into registers first and stored last. That does not
// depend on the optimiser's finding adjacent accesses, which a branch or a call between them stops.
#pragma once

#include "codegen/analysis/runs.h"
#include "codegen/lowering/entry.h"
#include "codegen/tuning/contention/bins.h"

namespace gpuc::codegen {

/// A group that is not worth having has one item and no runs.
struct Group : GroupCall {
  std::vector<DenseRun> denseRuns;
};

/// Atomic updates lose by a group unless they go to bins, so the binned variant has its own.
struct Groups {
  Group plain, binned;
};

/// Chooses the groups, which have no functions yet. It must see the item without its checks.
Groups planGroups(const KernelIr &kernel, const Slots &slots, const Runs &runs, const Bins &bins,
                  const KernelCost &cost);

/// Gives the groups their functions, from the final item. The result runs the plain group.
EntryPlan buildGroups(const KernelIr &kernel, const abi::Descriptor &descriptor, Groups &groups);

} // namespace gpuc::codegen
