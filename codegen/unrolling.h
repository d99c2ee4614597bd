// Unrolls short loops over tables, such as a lattice's directions, an array of views or a local
// array of indices. Each element is then a value of its own, and the indices that are made of it
// are affine.
#pragma once

#include "codegen/passes.h"

namespace gpuc::codegen {

void unrollTableLoops(llvm::Function &function, Passes &passes);

} // namespace gpuc::codegen
