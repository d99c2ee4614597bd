// Asks the solver about all launches at once.
#pragma once

#include "codegen/analysis/terms.h"
#include "solver/solver.h"

namespace gpuc::codegen {

class Prover {
public:
  /// It knows only the terms that exist by now. With a `sample`, it asks about item 0 of the launch
  /// whose inputs all have that value.
  explicit Prover(const Terms &terms, std::optional<std::int64_t> sample = std::nullopt);

  /// Whether a condition holds in no launch. All questions share one limit on their effort.
  bool neverHolds(TermId condition);

private:
  abi::Footprint footprint;
  std::optional<solver::Solver> solver;
  solver::Effort budget{8'000'000};
};

} // namespace gpuc::codegen
