// Turns the rule for a library's function into the accesses of one call.
#pragma once

#include "codegen/host/deferral/effects.h"
#include "codegen/host/library_effects.h"

namespace gpuc::codegen::deferral {

Effect effectOfLibraryCall(llvm::CallBase &call, const LibraryRule &rule);

} // namespace gpuc::codegen::deferral
