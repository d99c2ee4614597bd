#pragma once

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// Whether it is a fence, or an atomic access that is more than relaxed.
bool ordersOthers(const llvm::Instruction &instruction);

/// libstdc++ adds to an atomic floating-point number in a compare-and-swap loop, although every
/// target has an instruction for it.
void useNativeFloatAtomics(llvm::Module &module);

/// Narrows atomics to one GPU, whose name for that is `scope`, and spells their ordering as fences,
/// since NVPTX drops the ordering of some.
void lowerGpuAtomics(llvm::Module &module, llvm::StringRef scope);

/// In a function with a barrier for memory, as every one that can fail has, ptxas makes a thread
/// wait for the old value of each update. This tells it where none is wanted.
std::string dropOldValues(llvm::StringRef ptx);

} // namespace gpuc::codegen
