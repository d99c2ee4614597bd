// Lets the lanes of a warp that update one address combine their operands, so that one of them
// makes one update. Each still gets the value that it would have found in its turn.
//
// Where an address comes from data, nobody knows whether lanes will meet. So the warp first takes a
// cheap sample, and updates as written if few do. An address that moves with the item's index needs
// not even that.
#pragma once

#include "codegen/lowering/entry.h"
#include "codegen/tuning/contention/updates.h"

namespace gpuc::codegen {

/// Marks the updates at which lanes may meet. Copies of the instructions keep the mark.
void markContendedUpdates(const KernelIr &kernel, const Footprint &footprint);

/// Replaces the marked updates, once the items have been inlined into the entries.
llvm::Error combineInWarps(llvm::Module &module, const DeviceLibrary &library,
                           const Target &target);

} // namespace gpuc::codegen
