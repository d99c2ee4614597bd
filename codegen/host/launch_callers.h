// Changes to the host functions that lead to a launch.
#pragma once

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// Makes a file call its own copy of each inline function that leads to one of `launches`.
///
/// The linker keeps any one copy of an inline function. Another file's may be compiled for other
/// targets, or by another compiler: it would then run serially, on the stale side of resident data.
void keepOwnLaunches(llvm::ArrayRef<llvm::Function *> launches);

/// A launch is several small templates deep. LLVM would optimise each of them in full before it
/// inlines it into the next, which for a simple kernel takes as long as the kernel does.
///
/// Has `function`, and the library's layers around it that have only one caller, inlined first.
void inlineLayersEarly(llvm::Function &function);

} // namespace gpuc::codegen
