// Guesses which of the host's instructions use whole arrays. Only remarks depend on it.
#pragma once

#include "codegen/host/deferral/effects.h"

#include <llvm/Analysis/LoopInfo.h>

namespace gpuc::codegen::deferral {

/// Whether `instruction` is a long copy or fill, or an access that moves with `hostLoop`, which may
/// be null. Memory that is allocated within `step` does not count; null is the whole function.
bool maySweep(const llvm::Instruction &instruction, const Effect &effect,
              const llvm::Loop *hostLoop, const llvm::Loop *step);

/// Whether the function works on strings or grows a vector, which seldom concerns a kernel's data.
bool isHousekeeping(llvm::StringRef function);

} // namespace gpuc::codegen::deferral
