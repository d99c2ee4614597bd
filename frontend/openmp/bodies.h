// Makes the copy of a loop's body fit for a kernel.
#pragma once

#include "frontend/openmp/effects.h"
#include "frontend/openmp/writer.h"

namespace gpuc::frontend::openmp {

/// Refuses the declaration of a static variable that is no constant, since a copy would be another.
void refuseStatics(const clang::Stmt &statement);

/// Edits or refuses the directives within a body, and its calls of OpenMP and of `fprintf`.
/// The body only folds values into the `reduced` variables.
void translateBody(Writer &out, const clang::Stmt &body, const Variables &reduced,
                   const clang::ASTContext &context);

/// A copy of each variable will hide it by its name, so the directive's clauses and its statement
/// must use nothing but that.
void requirePlainNames(const Tokens &tokens, const clang::OMPExecutableDirective &directive,
                       const Variables &hidden);

/// Writes what stands before the loop of a directive that `runsSerially`, in place of its pragma.
/// Its reductions need no copies of the variables that are `reduced` around it.
void writeSerialPrefix(Writer &out, const clang::OMPLoopDirective &directive,
                       const Variables &reduced = {});

} // namespace gpuc::frontend::openmp
