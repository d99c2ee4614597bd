#pragma once

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// Makes a file call its own copy of each inline function that leads to one of `launches`.
///
/// The linker keeps any one copy of an inline function. Another file's may be compiled for other
/// targets, or by another compiler: it would then run serially, on the stale side of resident data.
void keepOwnLaunches(llvm::ArrayRef<llvm::Function *> launches);

} // namespace gpuc::codegen
