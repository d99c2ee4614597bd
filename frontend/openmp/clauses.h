// Reads a directive's clauses, and refuses those that a device cannot honour.
#pragma once

#include "frontend/openmp/effects.h"
#include "frontend/openmp/writer.h"

namespace gpuc::frontend::openmp {

struct Clauses {
  Variables privates;
  Variables firstPrivates;
  Variables lastPrivates;
  /// A `target` copies these scalars in, for all its threads to share.
  Variables copiedIn;
  std::vector<const clang::OMPReductionClause *> reductions;
  std::vector<Span> conditions;
  /// These limit the number of threads or of teams.
  std::vector<Span> counts;
  /// True if the program says which iterations one thread gets in a row.
  bool fixesChunks = false;
  /// True if it says that each thread gets one block of them.
  bool asksForBlocks = false;
};

Clauses readClauses(const clang::OMPExecutableDirective &directive, const Tokens &tokens);

/// Writes a call of `gpuc::detail::openmp::team`.
void writeTeam(Writer &out, const clang::OMPExecutableDirective &directive, const Clauses &clauses);

} // namespace gpuc::frontend::openmp
