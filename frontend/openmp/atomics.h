// `#pragma omp atomic`, as calls of <gpuc/openmp/operators.hpp>.
#pragma once

#include "frontend/openmp/writer.h"

namespace gpuc::frontend::openmp {

/// Returns the name in `gpuc::detail::openmp::op` of a binary operator, of its compound assignment,
/// or of an increment. It is empty for any other.
llvm::StringRef nameOfOperator(clang::OverloadedOperatorKind kind);

/// Returns true if every device can update such a value atomically.
bool suitsAtomics(clang::QualType type, const clang::ASTContext &context);

/// Writes one statement that does what the directive and its statement do.
void writeAtomic(Writer &out, const clang::OMPAtomicDirective &directive,
                 const clang::ASTContext &context);

} // namespace gpuc::frontend::openmp
