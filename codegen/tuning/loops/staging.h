// The staged variant, in which a warp loads together what the loops of its items will read.
//
// Each item still runs its own rounds, in their order. But its loop is cut into chunks, and before
// each the warp copies that chunk's data to shared memory, in whole lines, and several chunks ahead
// where few warps run. codegen/devicelib/nvptx/staging.cpp makes those copies.
//
// The copies need all of a warp's lanes. So every way that leads past a loop, or to a failure, or
// out of the space, first goes through that loop with no rounds, and is then taken up again.
#pragma once

#include "codegen/ir/optimiser.h"

namespace gpuc::codegen {

struct StagedItem {
  /// A further parameter says whether the thread has an item. It is null if nothing is staged.
  llvm::Function *function = nullptr;
  /// One chunk takes so much shared memory.
  std::uint32_t stageBytes = 0;
};

/// `item` comes from `copyForCounting`, and takes its `rank` indices last. `isBuffer` says which of
/// its parameters point to the card's memory.
StagedItem stageLoads(llvm::Function &item, unsigned rank,
                      llvm::function_ref<bool(unsigned)> isBuffer, Optimiser &optimiser);

} // namespace gpuc::codegen
