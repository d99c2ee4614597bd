// The entry of the binned variant.
//
// The item is unchanged: the entry gives it the bins' address in place of the buffer's, so that its
// bounds checks hold for the bins too. A block runs many items, to pay for clearing the bins and
// for adding them to the buffer. It keeps several copies of small ones, so that its lanes seldom
// meet.
#pragma once

#include "codegen/contention/bins.h"

namespace gpuc::codegen {

/// After the entry of the fast variant. It does nothing without bins.
void generateBinnedEntry(const KernelIr &kernel, const Slots &slots, const Bins &bins,
                         abi::Descriptor &descriptor, std::size_t number);

/// On the CPU, no other thread sees a task's bins. It comes after the items have been inlined.
void updateOwnBinsPlainly(llvm::Module &module);

} // namespace gpuc::codegen
