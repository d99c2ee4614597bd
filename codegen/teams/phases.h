// Adds to the analysis of a kernel what happens within the phases of a team.
#pragma once

#include "codegen/analysis/runs.h"

namespace gpuc::codegen {

/// Notes in the footprint which accesses each phase makes, and what its items have in common.
/// Scratch whose length the launch cannot know adds an error.
void describePhases(KernelIr &kernel, Footprint &footprint);

/// Adds what the phases write whatever the data, and so need not go to the device. The starts of
/// these runs depend on the item's indices in its team too.
void addCoversOfPhases(const KernelIr &kernel, const Slots &slots, const Footprint &footprint,
                       Runs &runs);

} // namespace gpuc::codegen
