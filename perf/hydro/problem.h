// An ideal gas in a closed unit square: what both solvers are given, and what they give back.
#pragma once

#include <vector>

namespace hydro {

/// The layers of cells beyond each wall.
inline constexpr int ghosts = 2;

/// The cells lie in rows, ghosts included, and `i` counts along x.
struct Mesh {
  int nx = 0, ny = 0;
  int width = nx + 2 * ghosts, height = ny + 2 * ghosts;
  int cells = width * height;
  double dx = 1.0 / nx, dy = 1.0 / ny;
};

/// A value for each cell of a mesh.
struct Gas {
  std::vector<double> density, u, v, pressure;
};

struct Summary {
  int steps = 0;
  /// At the end.
  double mass = 0, energy = 0;
};

/// Each advances `gas` by `duration`.
Summary simulate(const Mesh &mesh, Gas &gas, double duration);
Summary simulateWithCuda(const Mesh &mesh, Gas &gas, double duration);

/// These two are written as applications are, and write the density to a file as they go.
Summary simulateOnVectors(const Mesh &mesh, Gas &gas, double duration);
Summary simulateOnResidentVectors(const Mesh &mesh, Gas &gas, double duration);

void chooseCudaDevice(int number);

} // namespace hydro
