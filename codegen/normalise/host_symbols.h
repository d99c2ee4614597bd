// Turns a kernel's uses of the host's symbols into loads from its closure, as if it had captured
// them.
//
// A global is one of the closure's last fields. A virtual table or a function pointer leads to one
// pointer for each function that the call may go to, which the launch sets only for the real
// target.
#pragma once

#include "abi/signature.h"
#include "codegen/ir/device_library.h"

#include <llvm/IR/Function.h>

namespace gpuc::codegen {

void captureGlobals(llvm::Module &module, const abi::Signatures &signatures,
                    const abi::Kernel &kernel);

/// Makes direct calls of those whose pointer lies on a fixed path from the closure, and returns
/// true if there were any. A callee may make such calls itself only if it `mayNest`. `flatten`
/// inlines a function's own calls.
bool chooseHostCallees(llvm::Module &module, const abi::Kernel &kernel,
                       const DeviceLibrary &library, bool mayNest,
                       llvm::function_ref<void(llvm::Function &)> flatten);

} // namespace gpuc::codegen
