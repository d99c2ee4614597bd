// Lets the lanes of a warp that update one address combine their operands, so that one of them
// makes one update. Each still gets the value that it would have found in its turn.
//
// Where an address comes from data, nobody knows whether lanes will meet. So the warp first takes a
// cheap sample, and updates as written if few do. An address that moves with the item's index needs
// not even that.
#pragma once

#include "codegen/contention/updates.h"

namespace gpuc::codegen {

/// Marks the updates at which lanes may meet. Copies of the instructions keep the mark.
void markContendedUpdates(const KernelIr &kernel, const Footprint &footprint);

/// Once the items have been inlined into the entries. Returns whether it has added calls of the
/// device library.
bool combineInWarps(llvm::Module &module);

} // namespace gpuc::codegen
