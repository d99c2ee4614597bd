// Two whole solvers, from data on the host to an answer on the host.
#pragma once

#include <vector>

namespace perf {

using Vector = std::vector<double>;

inline constexpr int heatSteps = 1000;
inline constexpr double heatRate = 0.2;
/// Conjugate gradients stop when the residual has fallen by this factor.
inline constexpr double tolerance = 1e-8;

/// In compressed rows.
struct Matrix {
  std::vector<int> rowStart, column;
  Vector value;
};

struct Solvers {
  /// Advances `u`, a square whose edges stay as they are. `next` is scratch with the same edges.
  void (*heat)(int side, Vector &u, Vector &next);
  /// Solves `a x = b`, starting from zero, and returns the number of iterations.
  int (*conjugateGradients)(const Matrix &a, const Vector &b, Vector &x);
};

Solvers automaticSolvers();
Solvers residentSolvers();
Solvers cudaSolvers(int device);

} // namespace perf
