// What a function or a kernel refers to, by calls or by addresses, directly or not.
#pragma once

#include "abi/signature.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// The constants stand in the order in which they are found.
using Reached = llvm::SetVector<const llvm::Constant *>;

/// Both add to `reached`. `start` may be null.
void reach(const llvm::Constant *start, Reached &reached);
void reach(const llvm::Module &module, const abi::Kernel &kernel, Reached &reached);

} // namespace gpuc::codegen
