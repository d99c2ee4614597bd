// Defers the copy-back of launches, so that a loop of them moves its data once each way.
//
// The pass needs no alias analysis. Between one launch and the next, each access of the host is
// announced to the runtime, and all that cannot be understood is a barrier before which everything
// comes back. abi/deferral.h is the contract, and regions.h says what "between" means.
//
// It runs at the end of the optimiser. Calls are inlined and loops vectorised by then, so there are
// few accesses and no optimisation is lost. What may follow (sanitizers, the link-time optimiser)
// sees calls of unknown functions that get the address, or to which it has escaped before.
#pragma once

#include "codegen/deferral/loop_reports.h"

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace gpuc::codegen::deferral {

/// Changes nothing in a module without launches. If `reporting` is set, the module needs line
/// numbers.
void deferCopies(llvm::PassBuilder &builder, const std::optional<Reporting> &reporting);

} // namespace gpuc::codegen::deferral
