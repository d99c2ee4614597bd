// Rewrites the PTX of LLVM's back end where ptxas would make wrong or slow code of it.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace gpuc::codegen {

std::string repairPtx(llvm::StringRef ptx);

} // namespace gpuc::codegen
