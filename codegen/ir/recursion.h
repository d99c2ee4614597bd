// Recursive functions are not inlined, so they take what the checks need as further parameters.
#pragma once

#include "codegen/ir/kernel_ir.h"

namespace gpuc::codegen {

/// The last parameters of a recursive function.
enum class Context : std::uint8_t {
  Limits,  ///< The table for bounds checks.
  Objects, ///< The list of locals and constants.
  Control, ///< The control block.
  Frame    ///< An address in the stack's first frame.
};

llvm::Value *contextOf(llvm::Function &recursive, Context which);
void passContext(llvm::CallBase &call, Context which, llvm::Value *value);

/// Gives the kernel its own copies of the recursive functions, which it may share with others.
void copyRecursiveFunctions(KernelIr &kernel);

} // namespace gpuc::codegen
