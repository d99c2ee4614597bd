// A directive's loops, and the inner ones that may become further dimensions of its space.
#pragma once

#include "frontend/openmp/effects.h"
#include "frontend/openmp/writer.h"

#include <clang/AST/StmtCXX.h>

namespace gpuc::frontend::openmp {

inline constexpr std::size_t mostDimensions = 4;

/// One loop in OpenMP's canonical form.
struct Level {
  /// It is a `ForStmt` or a `CXXForRangeStmt`.
  const clang::Stmt *loop = nullptr;
  const clang::Stmt *body = nullptr;
  /// These declarations stand between the loop around it and this one.
  std::vector<const clang::Stmt *> before = {};
  Variable counter = nullptr;
  bool declaresCounter = true;
  /// A range-based loop has only this.
  const clang::Expr *range = nullptr;
  const clang::Expr *first = nullptr;
  const clang::Expr *bound = nullptr;
  /// It is a name of `gpuc::detail::openmp::test`.
  const char *test = "";
  /// The counter moves by `sign * amount`. A null amount is 1.
  int sign = 1;
  const clang::Expr *amount = nullptr;
};

struct Nest {
  /// The first `named` are those of the directive that can be dimensions. Any other that it
  /// collapses runs within the item.
  std::vector<Level> levels;
  std::size_t named = 0;
  /// True if the space has all loops that the directive names.
  bool isWhole = true;
  bool hasSharedBounds = false;

  [[nodiscard]] const clang::Stmt &body() const { return *levels[named - 1].body; }
};

/// Finds the loops that the directive names.
Nest findNest(const clang::OMPLoopDirective &directive, const clang::ASTContext &context);

/// Adds the inner loops that fill the body, up to `most` levels in all. Whether their iterations
/// are independent is for the launch to show. `own` are the variables that each item has for
/// itself.
void addInnerLoops(Nest &nest, const Variables &own, std::size_t most,
                   const clang::ASTContext &context);

/// Returns the counters of the loops that a directive names, if they are declared before it.
Variables outerCountersOf(const clang::OMPLoopDirective &directive);

/// Returns true for a directive that a kernel can run as its plain loop.
bool runsSerially(const clang::OMPExecutableDirective &directive);

/// Declares `__gpuc_axis` with that number, and the counter within an item.
void writeAxis(Writer &out, const Level &level, std::size_t number);
void writeCounter(Writer &out, const Level &level, std::size_t number);

} // namespace gpuc::frontend::openmp
