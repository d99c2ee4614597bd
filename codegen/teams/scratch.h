// Gives a team its memory: a part of the block's scratch on a GPU, and of the stack on the CPU.
#pragma once

#include "codegen/analysis/slots.h"

namespace gpuc::codegen {

struct ScratchLayout {
  /// There is one for each of the team's scratch, but only those of fixed size use theirs.
  std::vector<std::uint64_t> offsets;
};

/// Lays out the scratch of fixed size. Too much of it adds an error.
ScratchLayout layOutScratch(KernelIr &kernel, abi::Descriptor &descriptor);

/// Takes some further bytes of a GPU block's scratch for the compiler, and returns their address.
llvm::Value *reserveScratch(llvm::Instruction *before, std::uint64_t bytes,
                            abi::Descriptor &descriptor);

/// Unrolls short loops over scratch and `per_item`s. With constant offsets, a GPU reads several
/// elements at once and keeps an item's array in registers, and on the CPU the loop over the items
/// becomes the innermost, which is vectorised.
void unrollTileLoops(const KernelIr &kernel);

/// Replaces the markers of scratch with its addresses.
void placeScratch(const KernelIr &kernel, Slots &slots, const ScratchLayout &layout);

} // namespace gpuc::codegen
