// Lets a kernel that can fail run on into the reduction that follows it.
//
// A launch throws its own errors, so the host waits for a kernel that has bounds checks, and the
// device idles. If a reduction comes next, which waits anyway, the one wait can serve both. That is
// a *chain*. It needs proof that the program cannot tell which of the two has thrown.
#pragma once

#include "codegen/host/deferral/zones.h"

namespace gpuc::codegen::deferral {

struct Chain {
  llvm::CallBase *first, *last;
  /// Whether the program will not come to `last`, as for an empty space. As `Lookahead::finish`.
  llvm::SmallVector<llvm::Instruction *> breaks;
};

std::optional<Chain> chainFrom(llvm::CallBase &first, const Summaries &summaries);

} // namespace gpuc::codegen::deferral
