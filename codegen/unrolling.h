// Unrolls short loops over tables, such as a lattice's directions or an array of views. Each
// element is then a constant or a parameter, and the indices that are made of it are affine.
#pragma once

#include "codegen/passes.h"

namespace gpuc::codegen {

void unrollTableLoops(llvm::Function &function, Passes &passes);

} // namespace gpuc::codegen
