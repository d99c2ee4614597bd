// The variables of which each thread of a loop would have a copy, and what each item gets instead.
//
// An item is like a thread that runs one iteration. That is a right way to run the loop only if no
// iteration counts on what an earlier one has left in such a variable.
#pragma once

#include "frontend/openmp/clauses.h"
#include "frontend/openmp/nests.h"

namespace gpuc::frontend::openmp {

struct Privates {
  /// Each item declares these anew.
  Variables fresh;
  /// The kernel's closure has one copy of these, and the kernel is refused if it writes that.
  Variables copied;
  /// The last item hands these back.
  Variables last;
  /// The host gives these counters their final values.
  Variables finalCounters;
  /// These two are the traits of the same names in <gpuc/openmp/loop.hpp>.
  bool carries = false;
  bool sharesCopies = false;
};

Privates planPrivates(const clang::OMPLoopDirective &directive, const Clauses &clauses,
                      const Nest &nest, const clang::ASTContext &context);

} // namespace gpuc::frontend::openmp
