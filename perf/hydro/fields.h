// The solver's arrays, and the stages that work on them.
#pragma once

#include "perf/hydro/physics.h"
#include "perf/hydro/problem.h"

#include <gpuc/gpuc.hpp>

namespace hydro {

/// A `State` for each cell, in an array for each part. Whoever runs the time loop owns those.
class Field {
public:
  template <class Array>
  Field(const Mesh &mesh, std::array<Array, 4> &parts)
      : density(&parts[0][0], mesh.cells), x(&parts[1][0], mesh.cells), y(&parts[2][0], mesh.cells),
        heat(&parts[3][0], mesh.cells) {}

  State operator[](int at) const { return {density[at], x[at], y[at], heat[at]}; }
  void set(int at, State state) {
    density[at] = state.density;
    x[at] = state.x;
    y[at] = state.y;
    heat[at] = state.heat;
  }

private:
  gpuc::view<double> density, x, y, heat;
};

/// The rows and columns within the walls, and `margin` more on each side.
inline auto cellsOf(const Mesh &mesh, int margin = 0) {
  return gpuc::grid{gpuc::range{ghosts - margin, ghosts + mesh.ny + margin},
                    gpuc::range{ghosts - margin, ghosts + mesh.nx + margin}};
}

// gas.cpp
void load(const Mesh &mesh, const Gas &gas, Field &conserved);
void store(const Mesh &mesh, const Field &conserved, Gas &gas);
void findPrimitives(const Mesh &mesh, const Field &conserved, Field &primitive);
double longestStep(const Mesh &mesh, const Field &primitive);
Totals totalsOf(const Mesh &mesh, const Field &conserved);

// walls.cpp
void reflectAtWalls(const Mesh &mesh, Field &primitive);

// reconstruction.cpp
void findSlopes(const Mesh &mesh, const Field &primitive, Field &slopeX, Field &slopeY);
void takeHalfStep(const Mesh &mesh, double dt, const Field &slopeX, const Field &slopeY,
                  Field &primitive);

// fluxes.cpp; a cell holds the flux through its lower face.
void findFluxesX(const Mesh &mesh, const Field &primitive, const Field &slope, Field &flux);
void findFluxesY(const Mesh &mesh, const Field &primitive, const Field &slope, Field &flux);
void applyFluxes(const Mesh &mesh, double dt, const Field &fluxX, const Field &fluxY,
                 Field &conserved);

} // namespace hydro
