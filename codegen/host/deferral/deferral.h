// Lets the *remainder* stay on the device between launches: the small arrays and the edges of large
// ones, which the guard cannot protect.
//
// The pass needs no alias analysis. Between one launch and the next, each access of the host is
// announced to the runtime, and all that cannot be understood is a barrier before which the
// remainder comes back. abi/deferral.h is the contract, and zones.h says what "between" means.
//
// It runs at the end of the optimiser. Calls are inlined and loops vectorised by then, so there are
// few accesses and no optimisation is lost. What may follow (sanitizers, the link-time optimiser)
// sees calls of unknown functions that get the address, or to which it has escaped before.
#pragma once

#include <llvm/IR/Module.h>

namespace gpuc::codegen::deferral {

void deferCopies(llvm::Module &module);

} // namespace gpuc::codegen::deferral
