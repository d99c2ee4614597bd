// Finds where a function must test whether it returns into foreign code.
#pragma once

#include "codegen/host/boundary/crossings.h"

namespace gpuc::codegen::boundary {

/// Returns the instructions that need a test before them. A test after a call rules out a tail
/// call, which a program may rely on. So where the language of the IR allows it, the call is made a
/// guaranteed one, and its callee's test serves. If the function `mayBeInlined` later, it does not.
llvm::SmallVector<llvm::Instruction *> findReturns(llvm::Function &function,
                                                   const Crossings &crossings, bool mayBeInlined);

} // namespace gpuc::codegen::boundary
