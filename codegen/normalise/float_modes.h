// Kernels round to nearest and never trap, on every device.
#pragma once

#include "abi/descriptor.h"
#include "codegen/ir/kernel_ir.h"

namespace gpuc::codegen {

/// Turns the arithmetic of `-ftrapping-math`, `-frounding-math` and `FENV_ACCESS` into the usual.
void relaxFloatModes(llvm::Module &module);

/// Tells the runtime whether the kernel's results would depend on the host's rounding mode.
void noteRounding(const KernelIr &kernel, abi::Descriptor &descriptor);

} // namespace gpuc::codegen
