// Tells whether two integer expressions are equal, so that a view of all of a container is known
// from a view of a part.
#pragma once

#include "frontend/stale_reads/places.h"

#include <clang/AST/Expr.h>

namespace gpuc::frontend {

/// A product of a constant and of unknown factors.
struct Size {
  std::uint64_t constant = 1;
  /// The sum of the factors' hashes, so that their order does not matter.
  std::uint64_t factors = 0;

  bool operator==(const Size &) const = default;
  Size operator*(const Size &other) const {
    return {constant * other.constant, factors + other.factors};
  }
  [[nodiscard]] std::uint64_t hash() const { return factors + constant; }
  [[nodiscard]] std::optional<std::int64_t> known() const {
    return factors == 0 ? std::optional<std::int64_t>(constant) : std::nullopt;
  }
};

class Sizes {
public:
  /// `elementsOf` finds the elements of the container in `container.size()`.
  Sizes(const clang::ASTContext &ast, std::function<Value(const clang::Expr &)> elementsOf)
      : context(ast), findElements(std::move(elementsOf)) {}

  Size of(const clang::Expr &integer);
  [[nodiscard]] Size lengthOf(const Place &elements) const;
  Step index(const clang::Expr &integer);

  void noteLength(const Place &elements, Size length) { lengths[elements] = length; }
  /// At the start of the body of a loop whose condition may be `i < n`.
  void noteCounter(const clang::Stmt *condition);
  void forgetCounter(const clang::Stmt *condition);
  void noteConstant(const clang::VarDecl &variable);
  /// The variables in `changed` may have new values, and its containers new lengths.
  void noteChange(const Value &changed, const clang::Expr &cause);

private:
  std::uint64_t hashOfVersions(const clang::Stmt &node) const;

  const clang::ASTContext &context;
  std::function<Value(const clang::Expr &)> findElements;
  std::map<Place, Size> lengths;
  std::map<const void *, Size> constants;
  /// By the hash of a counter's present value, that of its bound.
  std::map<std::uint64_t, std::uint64_t> limits;
  /// For each root, what has changed it last.
  std::map<const void *, const void *> versions;
};

} // namespace gpuc::frontend
