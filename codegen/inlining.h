#pragma once

#include "codegen/passes.h"

namespace gpuc::codegen {

/// Inlines all that `roots` reach but recursion. A call through a pointer becomes a choice among
/// the functions whose address the kernels take, and those addresses become small numbers.
void inlineEverything(llvm::ArrayRef<llvm::Function *> roots, Passes &passes);

} // namespace gpuc::codegen
