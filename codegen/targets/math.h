// Math on GPUs. Left to a back end, most of LLVM's math intrinsics abort it, `frem` is inexact, and
// on AMD `sin` and `pow` become rough hardware approximations. So each becomes a call of its C
// name, which the device library defines on top of the vendor's.
#pragma once

#include "codegen/ir/device_library.h"

#include <llvm/IR/Intrinsics.h>

namespace gpuc::codegen {

/// Runs after the optimiser, which makes up calls of its own. Only the vendor's functions are then
/// left undefined. Returns whether the module uses any math function.
llvm::Expected<bool> linkMath(llvm::Module &module, const DeviceLibrary &library,
                              const Target &target);

} // namespace gpuc::codegen
