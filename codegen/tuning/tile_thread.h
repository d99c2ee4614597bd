// What one thread of the tiled variant does. runtime/devices/gpu/shapes.cpp counts the threads to
// match.
//
// A tile may reach beyond the space. Its thread then either runs the items that exist one by one,
// or puts its first item in the place of each missing one. The first keeps neighbours' addresses a
// constant apart. The second suits items with long loops, where one slow thread holds up the
// launch.
#pragma once

#include "codegen/tuning/addresses.h"
#include "codegen/tuning/tile_choice.h"

namespace gpuc::codegen {

/// The result has the item's type, and takes the thread's position in x, y and z as its indices.
/// `whole` comes from `runInLockstep`. `single` is the bare item, or null to repeat items. It
/// also runs the items if the `separations` that `whole` relies on do not hold.
llvm::Function *makeTileThread(const KernelIr &kernel, const Slots &slots, const Tile &tile,
                               llvm::Function &whole, llvm::Function *single,
                               const Separations &separations);

} // namespace gpuc::codegen
