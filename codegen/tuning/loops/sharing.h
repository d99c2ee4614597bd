// Decides which of the variants that share an item's loops among threads a kernel gets.
#pragma once

#include "codegen/tuning/tile_choice.h"
#include "codegen/tuning/variants.h"

namespace gpuc::codegen {

/// Makes them from a bare item that has loops, and notes them in `descriptor`.
TunedItems shareLoops(const KernelIr &kernel, const Slots &slots, llvm::Function &item,
                      llvm::ArrayRef<Traffic> traffic, Optimiser &optimiser,
                      abi::Descriptor &descriptor);

} // namespace gpuc::codegen
