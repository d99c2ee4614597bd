// Sets a solver problems whose answers are known. A wrong answer is a `std::runtime_error`.
#pragma once

#include "perf/hydro/problem.h"

namespace hydro {

struct Solver {
  const char *name;
  Summary (*simulate)(const Mesh &mesh, Gas &gas, double duration);
};

inline constexpr double sodDuration = 0.2;

Gas startOfSodTube(const Mesh &mesh);
/// Returns the mean error of the density.
double checkSodTube(const Solver &solver, const Mesh &mesh, const Gas &gas, const Summary &summary);

/// Sod's tube along each axis, and the order of convergence on a smooth wave, on small meshes.
void checkSolver(const Solver &solver);

} // namespace hydro
