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

/// Goes the other way: adds the functions whose code refers to one in the set, and so on, as far as
/// `leadsOn` accepts the reference.
void addUsers(llvm::SetVector<llvm::Function *> &functions,
              llvm::function_ref<bool(const llvm::Use &)> leadsOn = {});

} // namespace gpuc::codegen
