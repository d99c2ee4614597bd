// The arrays of `reduction` clauses that are too long for each item to have a copy. Their updates
// become atomics: of the array itself, or of the totals in <gpuc/openmp/sums.hpp>.
#pragma once

#include "frontend/openmp/updates.h"
#include "frontend/openmp/writer.h"

#include <set>

namespace gpuc::frontend::openmp {

class LongArrays {
public:
  /// `names` are those of the arrays that have needed totals in any instance of the loop.
  LongArrays(Writer &writer, std::set<std::string> &names) : out(writer), summedApart(names) {}

  /// Edits the body's copies. `item` is the array or its section, as the clause has it.
  void add(const clang::Expr &item, llvm::StringRef operation, bool hasFloats,
           llvm::ArrayRef<Update> updates);

  void writeDeclarations();
  void writeResults();

private:
  Writer &out;
  std::set<std::string> &summedApart;
  /// These have totals.
  std::vector<const clang::Expr *> items;
};

} // namespace gpuc::frontend::openmp
