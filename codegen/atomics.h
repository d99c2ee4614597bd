#pragma once

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// libstdc++ adds to an atomic floating-point number in a compare-and-swap loop, although every
/// target has an instruction for it.
void useNativeFloatAtomics(llvm::Module &module);

/// Narrows atomics to one GPU, whose name for that is `scope`, and spells their ordering as fences,
/// since NVPTX drops the ordering of some.
void lowerGpuAtomics(llvm::Module &module, llvm::StringRef scope);

} // namespace gpuc::codegen
