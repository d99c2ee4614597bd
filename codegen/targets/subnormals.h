// A GPU's atomic addition of `float`s takes subnormal numbers as 0. That changes nothing unless the
// addend is tiny: a larger one absorbs a subnormal number, and cannot cancel to one. So only a tiny
// addend takes a loop that compares and swaps.
#pragma once

#include "codegen/ir/target.h"

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// It follows `lowerGpuAtomics` and the optimiser, which finds the additions to scratch.
void keepSubnormals(llvm::Module &module, const Target &target);

} // namespace gpuc::codegen
