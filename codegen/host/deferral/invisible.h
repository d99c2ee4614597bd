// Finds host code that may run before a kernel's failure is thrown, because the program could not
// tell afterwards that it has run. Chains (chains.h) are made of such code.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/InstrTypes.h>

namespace gpuc::codegen::deferral {

/// These are the variables that nothing can look at once an exception has been thrown.
using Temporaries = llvm::SmallPtrSet<const llvm::Value *, 16>;

/// What the failed kernel has written may reach the instruction, so it must be safe for any values.
bool isInvisible(const llvm::Instruction &instruction, Temporaries &temporaries);

/// Returns the call with which the block refuses a launch's space, if it does nothing else.
llvm::CallBase *refusalIn(llvm::BasicBlock &block, Temporaries &temporaries);

/// Returns whether a caller can see nothing of the function but its launches and its result.
bool onlyLaunches(llvm::Function &function,
                  llvm::function_ref<bool(llvm::Instruction &)> isQuietLaunch);

} // namespace gpuc::codegen::deferral
