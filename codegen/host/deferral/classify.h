// Finds the effect of an instruction of the host.
#pragma once

#include "codegen/host/deferral/effects.h"

namespace gpuc::codegen::deferral {

Effect effectOf(llvm::Instruction &instruction);

/// The runtime defers nothing on the thread's stack, but some sanitizers keep frames elsewhere.
bool mayDeferFrame(const llvm::Function &function);

} // namespace gpuc::codegen::deferral
