// What a file whose kernels may take pointers does for the table of allocations
// (abi/allocations.h).
#pragma once

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// Adds the constructor that starts the table.
void recordAllocations(llvm::Module &host);

/// In a module with that constructor, makes each function that leads to a launch announce the
/// locals that a pointer may lead to. It comes after the optimiser, which has removed most of the
/// others.
void announceLocals(llvm::Module &host);

/// In any module, gives symbols to the tables that have none, since those bound a pointer. It comes
/// before equal constants are merged, which may replace a variable by such a table.
void nameConstants(llvm::Module &host);

} // namespace gpuc::codegen
