// Turns a function's zone into deferred launches, touches and settlements.
#pragma once

#include "codegen/host/deferral/zones.h"

namespace gpuc::codegen::deferral {

/// From a function to its twin.
using Twins = llvm::MapVector<llvm::Function *, llvm::Function *>;

/// `twins` has one for each function that the zone calls.
void rewriteOriginal(llvm::Function &function, const Summaries &summaries, const Twins &twins);
void rewriteTwin(llvm::Function &original, const Summaries &summaries, const Twins &twins);

} // namespace gpuc::codegen::deferral
