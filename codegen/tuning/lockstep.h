// Makes one function run a whole tile of items, an instruction at a time.
//
// Items do not race, so any interleaving of them is right. In this one, the loads of all items are
// in flight together, and a value is computed once for all the items that differ in no index that
// it depends on. For a matrix product that is register tiling: `a(i, k)` is loaded once for a row
// of the tile, `b(k, j)` once for a column, and there is one loop over `k`.
//
// Where the items may take different branches, each in turn runs alone until the ways meet again.
// To keep that simple, every value that leaves its block is first put in a variable. Blocks can
// then be copied freely, and a variable has a copy for each value that it may hold within the tile.
#pragma once

#include "codegen/ir/optimiser.h"

namespace gpuc::codegen {

/// `item` takes its indices last. The result takes `extents[d]` of them in place of index `d`, and
/// runs every combination. With `mayRepeat`, an item that is named twice has its effect once.
///
/// Returns null if it cannot promise that, or if the items would mostly run alone.
llvm::Function *runInLockstep(llvm::Function &item, llvm::ArrayRef<unsigned> extents,
                              bool mayRepeat, Optimiser &optimiser);

} // namespace gpuc::codegen
