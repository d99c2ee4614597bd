// A solver whose launches lie in solver.cpp, and whose time loop lies in loop.cpp.
#pragma once

#include <memory>
#include <vector>

class Solver {
public:
  virtual ~Solver() = default;
  /// Adds 1 to each cell, by way of scratch.
  virtual void step(std::vector<int> &cells) = 0;
};

std::unique_ptr<Solver> makeSolver();
