// Recognises the statements that only fold a value into a reduction's variable, as `s += x[i]`
// does. A loop that uses the variable in no other way cannot tell how its iterations are shared
// out.
#pragma once

#include "frontend/openmp/uses.h"

namespace gpuc::frontend::openmp {

struct Update {
  const clang::Stmt *statement = nullptr;
  /// It is the variable, or one of its elements.
  const clang::Expr *target = nullptr;
  /// There is none for an increment, and there are several for `s = s + a + b`.
  llvm::SmallVector<const clang::Expr *, 1> operands;
  /// True if it assigns a constant, as in `found = true`.
  bool isFlag = false;
};

/// Returns nothing if the body has any other use of the variable. `operation` is the reduction's,
/// as a name of `gpuc::detail::openmp::op`.
std::optional<std::vector<Update>> findUpdates(const clang::Stmt &body, Variable variable,
                                               llvm::StringRef operation,
                                               const clang::ASTContext &context);

/// Returns true if the body would do the same to the variable if that did not start from the
/// identity.
bool onlyFolds(const clang::Stmt &body, Variable variable, llvm::StringRef operation);

/// Returns the variable of which an expression is the whole, an element or a section; or null.
Variable arrayOf(const clang::Expr *part);

} // namespace gpuc::frontend::openmp
