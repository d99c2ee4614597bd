// Calls of functions that are linked in later, such as the device library's.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {

/// Declares the function, with its arguments' types, if the module lacks it.
llvm::CallInst *callByName(llvm::IRBuilderBase &builder, const llvm::Twine &name,
                           llvm::Type *result, llvm::ArrayRef<llvm::Value *> arguments);

/// The same, for one in which a GPU's threads meet.
llvm::CallInst *callConvergent(llvm::IRBuilderBase &builder, const llvm::Twine &name,
                               llvm::Type *result, llvm::ArrayRef<llvm::Value *> arguments);

} // namespace gpuc::codegen
