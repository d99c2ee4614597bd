// Unrolls short loops over tables, such as a lattice's directions, an array of views or a local
// array of indices. Each element is then a value of its own, and the indices that are made of it
// are affine. So are those of a tree of phases, once it is unrolled.
#pragma once

#include "codegen/ir/optimiser.h"

#include <llvm/Analysis/ScalarEvolution.h>

namespace gpuc::codegen {

void unrollTableLoops(llvm::Function &function, Optimiser &optimiser);

/// Unrolls, in full and from the inside out, each loop whose header `copies` says runs so many
/// times; 0 leaves it. Returns whether there was one.
bool unrollLoops(llvm::Function &function,
                 llvm::function_ref<unsigned(const llvm::Loop &, llvm::ScalarEvolution &)> copies);

} // namespace gpuc::codegen
