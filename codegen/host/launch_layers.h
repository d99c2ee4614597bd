// A launch is several small templates deep. LLVM would optimise each of them in full before it
// inlines it into the next, which for a simple kernel takes as long as the kernel does.
#pragma once

#include <llvm/IR/Function.h>

namespace gpuc::codegen {

/// Has `function`, and the library's layers around it that have only one caller, inlined first.
void inlineLayersEarly(llvm::Function &function);

} // namespace gpuc::codegen
