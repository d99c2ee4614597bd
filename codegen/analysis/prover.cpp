#include "codegen/analysis/prover.h"

namespace gpuc::codegen {

Prover::Prover(const Terms &terms, std::optional<std::int64_t> sample) {
  footprint.terms = terms.all();
  for (abi::Term &term : footprint.terms)
    if (term.kind == abi::Term::Kind::Input)
      term = sample ? abi::Term{.value = *sample} : abi::Term{abi::Term::Kind::Uniform, term.bits};
    else if (term.kind == abi::Term::Kind::Index)
      term = sample ? abi::Term{} : abi::Term{abi::Term::Kind::Unknown, 64};
  solver.emplace(footprint, solver::Facts{});
}

bool Prover::neverHolds(TermId condition) {
  // The effort grows with the kernel, and no faster.
  budget.left = std::max<std::int64_t>(budget.left, 0) + 5'000;
  return solver->neverHolds(condition, budget);
}

} // namespace gpuc::codegen
