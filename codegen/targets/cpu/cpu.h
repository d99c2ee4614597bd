// The CPU as a target.
#pragma once

#include "codegen/ir/optimiser.h"

namespace gpuc::codegen {

/// Kernels are optimised at every `-O`. Their functions name the processor.
void optimiseForCpu(llvm::Module &module, Optimiser &optimiser);

} // namespace gpuc::codegen
