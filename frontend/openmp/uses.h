// What a statement does with variables, as far as its syntax shows. Every answer errs on the side
// that keeps a loop on the host.
#pragma once

#include <clang/AST/Expr.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallPtrSet.h>

namespace gpuc::frontend::openmp {

/// It is a variable, or a member of `*this`.
using Variable = const clang::ValueDecl *;

/// Returns the variable that an expression names, or null.
Variable variableOf(const clang::Expr *expression);

/// Returns the expression as the program has it. Clang moves some of a clause's into variables.
const clang::Expr *asWritten(const clang::Expr *expression);

/// An operator with its operands, whether it is built in or overloaded.
struct Operation {
  clang::OverloadedOperatorKind kind = clang::OO_None;
  const clang::Expr *left = nullptr;
  /// It is null for a unary operator.
  const clang::Expr *right = nullptr;
};
Operation operationOf(const clang::Stmt *statement);

/// Unlike Clang's own list of children, this has a directive's statement and its clauses.
void forEachPart(const clang::Stmt &statement, llvm::function_ref<void(const clang::Stmt &)> visit);

/// Visits a statement and all within it. `visit` returns false to pass over a statement's parts.
void walk(const clang::Stmt *statement, llvm::function_ref<bool(const clang::Stmt &)> visit);

/// An address that escapes may be used to do anything.
enum class Use : std::uint8_t { None, Read, Assigned, Escapes };

class Uses {
public:
  Uses() = default;
  explicit Uses(const clang::Stmt *statement) { add(statement); }
  /// Otherwise each variable that a directive's clause names counts as escaping.
  static Uses withoutClauses(const clang::Stmt *statement);

  /// `use` is what becomes of the statement's result, if that is an lvalue.
  void add(const clang::Stmt *statement, Use use = Use::Read);
  /// Returns the strongest.
  [[nodiscard]] Use of(Variable variable) const;

  llvm::MapVector<Variable, Use> all;

private:
  void scan(const clang::Stmt *statement, Use use, bool isLent = false);

  bool skipsClauses = false;
  llvm::SmallVector<const clang::Stmt *, 1> statements;
  /// These are bound to references to constants, so they only count as read unless a cast undoes
  /// that.
  llvm::SmallPtrSet<Variable, 4> lent;
};

bool mentions(const clang::Stmt *statement, Variable variable);

struct Flow {
  /// True if the statement may use the value that the variable had before it.
  bool isExposed = false;
  /// True if it assigns the variable on every way to its end, or to a `continue`.
  bool isAssigned = false;
};
Flow flowOf(const clang::Stmt &statement, Variable variable);

} // namespace gpuc::frontend::openmp
