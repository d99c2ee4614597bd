// A loop's `reduction` clauses.
//
// Each item is a thread of its own: it starts the variables at their identities, runs the body, and
// returns them all as one value. long_arrays.h has the arrays that are too long for that.
#pragma once

#include "frontend/openmp/effects.h"
#include "frontend/openmp/long_arrays.h"

#include <clang/AST/DeclOpenMP.h>

namespace gpuc::frontend::openmp {

/// Returns a name of `gpuc::detail::openmp::op`, or none.
llvm::StringRef builtInOperator(const clang::OMPReductionClause &clause);
/// Returns true if the program has declared the operator for any of the clause's variables.
bool isDeclared(const clang::OMPReductionClause &clause);

/// Returns true if `writePartial` can copy this item of a clause.
bool mayBePartial(const clang::OMPReductionClause &clause, const clang::Expr &item);
/// Writes the start of a statement within which a variable is hidden by a copy for its reduction.
/// A pointer to the original then sees no update before that statement ends.
void writePartial(Writer &out, const clang::OMPReductionClause &clause, Variable variable);

class Reductions {
public:
  Reductions(Writer &writer, const clang::FunctionDecl &around, std::set<std::string> &summedApart)
      : out(writer), function(around), longArrays(writer, summedApart) {}

  /// Takes the variables of a clause that the loop's body uses. It may edit the body's copies.
  void add(const clang::OMPReductionClause &clause, const clang::Stmt &body, bool fixesChunks);

  /// Declares `__gpuc_values`, for `loop::run`.
  void writeDeclarations();
  /// These two open and end the body of an item.
  void writeStart();
  void writeReturn();
  /// Folds the result into the program's variables.
  void writeResults();

  /// These have a copy in each item.
  [[nodiscard]] Variables variables() const;

  /// True if the body may look at what earlier iterations have folded.
  bool carries = false;

private:
  struct Value {
    Variable variable = nullptr;
    /// Either is set. The first is a name of `gpuc::detail::openmp::op`.
    llvm::StringRef operation;
    const clang::OMPDeclareReductionDecl *declared = nullptr;
    bool isArray = false;
    /// For an array, null stands for all of it.
    const clang::Expr *length = nullptr;
  };

  void writeIdentity(const Value &value, const std::string &type);
  void writeFold(const Value &value, const std::string &total, const std::string &part,
                 std::size_t number, llvm::StringRef builtIn);
  [[nodiscard]] Span partOf(const clang::OMPDeclareReductionDecl &declared,
                            bool isInitialiser) const;

  Writer &out;
  const clang::FunctionDecl &function;
  std::vector<Value> values;
  LongArrays longArrays;
};

} // namespace gpuc::frontend::openmp
