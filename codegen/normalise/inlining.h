#pragma once

#include "abi/signature.h"
#include "codegen/ir/device_library.h"
#include "codegen/ir/optimiser.h"

namespace gpuc::codegen {

/// Inlines all that the kernels reach but recursion. A call through a pointer becomes a choice
/// among the functions whose address the kernels take, and those addresses become small numbers.
void inlineEverything(llvm::Module &module, const abi::Signatures &signatures,
                      const DeviceLibrary &library, Optimiser &optimiser);

/// Inlines the calls by name that one function reaches.
void inlineInto(llvm::Function &function, Optimiser &optimiser);

} // namespace gpuc::codegen
