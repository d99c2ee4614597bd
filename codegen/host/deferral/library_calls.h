// The functions of libc, libstdc++ and the runtime whose use of the program's memory is known.
#pragma once

#include "codegen/host/deferral/effects.h"

namespace gpuc::codegen::deferral {

/// For a direct call of a function that the module only declares. It is known, or a barrier.
Effect effectOfLibraryCall(llvm::CallBase &call);

} // namespace gpuc::codegen::deferral
