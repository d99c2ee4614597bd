// Puts the lowered kernels into the device library's loops.
#pragma once

#include "codegen/ir/device_library.h"
#include "codegen/ir/optimiser.h"

namespace gpuc::codegen {

/// Links what the entry functions call, and leaves only those functions visible.
llvm::Error linkLoops(llvm::Module &module, const DeviceLibrary &library, const Target &target);

/// Inlines the loops into the entry functions, and the items into the loops.
void inlineLoops(llvm::Module &module, Optimiser &optimiser);

} // namespace gpuc::codegen
