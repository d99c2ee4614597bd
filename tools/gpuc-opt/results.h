#pragma once

#include "codegen/ir/pass.h"

namespace gpuc::codegen {

/// Prints, as comments of LLVM's syntax, the values that a pass of a kernel has given or was given.
void printResults(llvm::raw_ostream &out, const Pass &pass, const Values &values);

} // namespace gpuc::codegen
