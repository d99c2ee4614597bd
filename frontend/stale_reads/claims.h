// What is resident at a point of a function, and which uses of it are refused.
#pragma once

#include "frontend/stale_reads/library.h"
#include "frontend/stale_reads/places.h"

#include <clang/AST/Decl.h>
#include <clang/AST/Expr.h>

namespace gpuc::frontend {

struct Claim {
  Place elements;
  bool readOnly = false;
  /// The `gpuc::resident` variable or member, and the argument that it was given.
  const clang::ValueDecl *keeper = nullptr;
  const clang::Expr *argument = nullptr;
  /// The variable through which the argument has reached the elements, if any.
  const clang::ValueDecl *alias = nullptr;
  const clang::Expr *aliasMade = nullptr;
  /// The way from the argument to the container, if that is an object: `.mesh.cells`.
  std::string member = {};

  /// Then the keeper is the buffer itself, which may be moved, swapped and destroyed.
  [[nodiscard]] bool isOfBuffer() const { return isBuffer(keeper->getType()); }
};

/// A refused use.
struct Finding {
  Use use;
  const clang::Expr *where;
  Claim claim;
  Value used;
  /// The host's calls of lambdas that lead to the use, outermost first.
  std::vector<const clang::Expr *> calls;
};

/// The claims in scope, oldest first. A value is refused only if each place that it may be is.
class Claims : public std::vector<Claim> {
public:
  /// For a use of some element in `elements`.
  [[nodiscard]] const Claim *against(Use use, const Value &elements) const;
  /// For a use of everything that `object` owns.
  [[nodiscard]] const Claim *againstAll(Use use, const Value &object) const;

private:
  [[nodiscard]] const Claim *
  find(Use use, const Value &value,
       llvm::function_ref<bool(const Place &claimed, const Place &used)> meets) const;
};

void report(clang::ASTContext &context, const Finding &finding);

} // namespace gpuc::frontend
