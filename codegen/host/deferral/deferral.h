// Defers the copy-back of launches, so that a loop of them moves its data once each way.
//
// The pass needs no alias analysis. Between one launch and the next, each access of the host is
// announced to the runtime, and all that cannot be understood is a barrier before which everything
// comes back. abi/deferral.h is the contract, and zones.h says what "between" means.
//
// It runs at the end of the optimiser. Calls are inlined and loops vectorised by then, so there are
// few accesses and no optimisation is lost. What may follow (sanitizers, the link-time optimiser)
// sees calls of unknown functions that get the address, or to which it has escaped before.
#pragma once

#include "codegen/host/deferral/loop_reports.h"

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace gpuc::codegen::deferral {

/// Returns whether it has changed the module. If `reporting` is set, that needs line numbers.
bool deferCopies(llvm::Module &module, const std::optional<Reporting> &reporting);

/// Adds that pass to the end of the host's pipeline, at every level but `-O0`.
void registerDeferral(llvm::PassBuilder &builder, const std::optional<Reporting> &reporting);

} // namespace gpuc::codegen::deferral
