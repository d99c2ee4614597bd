// Decides which of the variants that share an item's loops among threads a kernel gets.
#pragma once

#include "codegen/lowering/entry.h"
#include "codegen/tuning/tile_choice.h"

namespace gpuc::codegen {

/// Each plan says what the entry function of its variant runs.
using TunedItems = std::map<abi::Variant, EntryPlan>;

/// Makes them from a bare item that has loops, and notes them in `descriptor`.
TunedItems shareLoops(const KernelIr &kernel, const Slots &slots, llvm::Function &item,
                      llvm::ArrayRef<Traffic> traffic, Optimiser &optimiser,
                      abi::Descriptor &descriptor);

} // namespace gpuc::codegen
