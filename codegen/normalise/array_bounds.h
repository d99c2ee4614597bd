// Bounds by the type that the program indexes: turns the marks of array_marks.h into a `Bound`
// before each access that they reach.
//
// A mark keeps its array in memory, so it goes as soon as all its accesses are in sight. What a
// pointer does after it has been through memory or into a recursion is bounded by its buffer, or by
// analysis/local_bounds.h.
#pragma once

#include "codegen/ir/optimiser.h"

namespace gpuc::codegen {

/// Settles the marks whose pointers stay within the function, and returns whether there were any.
/// It comes before each clean-up, which would delete an access at a constant place outside a local.
bool settleMarks(llvm::Function &function);

/// Settles all that are left once nothing more can be inlined.
void settleAllMarks(llvm::Function &function, Optimiser &optimiser);

} // namespace gpuc::codegen
