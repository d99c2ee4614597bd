#include "solver.h"

#include <gpuc/gpuc.hpp>

namespace {

class Counter final : public Solver {
  void step(std::vector<int> &cells) override {
    const gpuc::view scratch(static_cast<int *>(std::malloc(cells.size() * sizeof(int))),
                             cells.size());
    gpuc::parallel_for(cells.size(), [&](int i) { scratch[i] = cells[i] + 1; });
    gpuc::parallel_for(cells.size(), [&](int i) { cells[i] = scratch[i]; });
    std::free(scratch.data());
  }
};

} // namespace

std::unique_ptr<Solver> makeSolver() { return std::make_unique<Counter>(); }
