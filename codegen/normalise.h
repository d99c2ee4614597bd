// Brings the front end's IR into the one form that the analysis reads: each kernel is a few flat
// functions, which call only the C library, markers and recursive functions, and all by name.
#pragma once

#include "codegen/library.h"

namespace gpuc::codegen {

llvm::Error normalise(llvm::Module &module, llvm::ArrayRef<llvm::Function *> roots,
                      const DeviceLibrary &library, TargetKind target);

} // namespace gpuc::codegen
