// A `parallel` region that holds only loops, and code that is the same for all threads.
//
// The calling thread runs that code once, and offers each loop in turn. A loop that is declined
// runs as a `parallel for` of its own, so it gets the host's threads, and the others still get the
// device.
#pragma once

#include "frontend/openmp/loops.h"

namespace gpuc::frontend::openmp {

/// Writes statements that run the whole region. `__gpuc_threads` is in scope.
void writeRegion(Writer &out, const clang::OMPParallelDirective &region, const Clauses &clauses,
                 const clang::FunctionDecl &function, Ledger &ledger);

} // namespace gpuc::frontend::openmp
