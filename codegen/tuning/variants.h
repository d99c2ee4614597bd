// The variants that a GPU may run in place of the fast one. docs/tuning.md describes them.
#pragma once

#include "codegen/coarsen.h"

namespace gpuc::codegen {

/// Each function stands in for the item in the entry function of its variant.
using TunedItems = std::map<abi::Variant, llvm::Function *>;

/// When the item and its parameters are final. It notes its choices in `descriptor`, and empties
/// `group` if a tile serves better.
TunedItems tuneItem(const KernelIr &kernel, const Slots &slots, const Footprint &footprint,
                    Group &group, abi::Descriptor &descriptor);

} // namespace gpuc::codegen
