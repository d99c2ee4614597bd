#pragma once

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// libstdc++ adds to an atomic floating-point number in a compare-and-swap loop, although every
/// target has an instruction for it. This pass gives its helpers bodies that use the instruction.
void useNativeFloatAtomics(llvm::Module &module);

} // namespace gpuc::codegen
