// The entry of the binned variant.
//
// The item is unchanged: the entry gives it the bins' address in place of the buffer's, so that its
// bounds checks hold for the bins too. A block runs many items, to pay for clearing the bins and
// for adding them to the buffer. It keeps several copies of small ones, so that its lanes seldom
// meet.
#pragma once

#include "codegen/tuning/coarsen.h"

namespace gpuc::codegen {

/// Does nothing without bins. On the CPU, it also changes the fast variant's entry.
void generateBinnedEntry(const KernelIr &kernel, const Slots &slots, const Bins &bins,
                         const Groups &groups, abi::Descriptor &descriptor);

/// On the CPU, no other thread sees a task's bins, so their inlined updates need not be atomic.
void updateOwnBinsPlainly(llvm::Module &module);

} // namespace gpuc::codegen
