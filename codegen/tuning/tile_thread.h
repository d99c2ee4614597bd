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

/// Loads a dimension's lower bound or count, in 32 bits. The builder is in a thread's function.
llvm::Value *loadBound(llvm::IRBuilderBase &builder, const Slots &slots, abi::Slot::Kind kind,
                       std::uint32_t dimension);

/// Starts a loop that will not be unrolled, moves the builder into it, and returns its counter.
llvm::Value *startRolledLoop(llvm::IRBuilderBase &builder, std::uint32_t rounds);

/// Inlines a thread's call of its tile. Only there is it plain which items are neighbours.
void inlineTile(llvm::CallBase &call);

} // namespace gpuc::codegen
