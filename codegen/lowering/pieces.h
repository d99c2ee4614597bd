// A back end's time grows with the square of a function's blocks, and every check adds two. So an
// item with thousands is cut into *pieces*, which are functions of their own.
#pragma once

#include <llvm/IR/Function.h>

namespace gpuc::codegen {

bool needsPieces(const llvm::Function &function);

/// Returns the pieces.
llvm::SmallVector<llvm::Function *> cutIntoPieces(llvm::Function &function);

} // namespace gpuc::codegen
