// A GPU's parse ignores OpenMP, and so runs the loop of a `simd` as it is written. This decides
// where that does what the directive's clauses say.
#pragma once

#include <clang/AST/StmtOpenMP.h>

namespace gpuc::frontend::openmp {

/// Returns true if the loop does what the clause asks for, given that each variable of a
/// `reduction` is hidden by a copy.
bool holdsInOrder(const clang::OMPClause &clause, const clang::OMPLoopDirective &directive);

/// Returns the first clause that would be missed if the pragma were deleted, or null. With
/// `trustsPointers`, only a pointer that the function itself sets may lead to a clause's variable.
const clang::OMPClause *findNeededClause(const clang::OMPSimdDirective &directive,
                                         bool trustsPointers);

} // namespace gpuc::frontend::openmp
