// NVIDIA's functions return even a large struct as one value, which LLVM takes apart number by
// number. For the thousands in a wide reduction, the back end and ptxas then need a minute.
#pragma once

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// Makes functions return such structs through a pointer, as they do on the other targets.
void returnThroughMemory(llvm::Module &module);

} // namespace gpuc::codegen
