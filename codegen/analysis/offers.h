// What only kernels that are offered must not do. Each of these works on the host, and in a kernel
// could fail or hang once it is too late to go back there.
#pragma once

#include "codegen/ir/kernel_ir.h"

namespace gpuc::codegen {

/// It comes before inlining. The link may choose another definition.
void refuseWeakInOffers(llvm::Module &module, const abi::Signatures &signatures);

/// Refuses recursion, for which a GPU has little stack, and a loop that waits for another item.
void checkOffer(KernelIr &kernel);

/// Says what an item costs, for the choice between the host and the device.
void describeWork(const KernelIr &kernel, abi::Descriptor &descriptor);

} // namespace gpuc::codegen
