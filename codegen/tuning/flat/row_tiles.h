// The tiled variant of a flat space: a thread runs items that lie a row apart, as it would in a
// grid.
//
// The runtime knows nothing of the rows. It starts a thread for every so many items, and the
// threads deal the space among themselves. A *band* is as many rows as a tile has. Each whole band
// goes to as many threads as a row has items, and the other threads share what is left at the end.
#pragma once

#include "codegen/ir/optimiser.h"
#include "codegen/tuning/tile_choice.h"

namespace gpuc::codegen {

/// `item` is the bare item. The result is as that of `makeTileThread`, and `tile` then says how
/// many threads it needs. It is null if the item takes no row from its index, or would gain
/// nothing.
llvm::Function *makeRowTileThread(const KernelIr &kernel, const Slots &slots, llvm::Function &item,
                                  llvm::ArrayRef<Traffic> traffic, Optimiser &optimiser,
                                  Tile &tile);

} // namespace gpuc::codegen
