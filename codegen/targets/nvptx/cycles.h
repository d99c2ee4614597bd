// PTX wants each variable declared before an initialiser names it, and LLVM gives up on tables that
// point to themselves or to each other. So such a pointer names an external stand-in, which LLVM
// declares first, and which then gets the table's own name in the text.
#pragma once

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

void breakCycles(llvm::Module &module);
std::string closeCycles(llvm::StringRef ptx);

} // namespace gpuc::codegen
