// What flows through the faces, and what that does to the cells.
#include "perf/hydro/fields.h"

namespace hydro {

void findFluxesX(const Mesh &mesh, const Field &primitive, const Field &slope, Field &flux) {
  const gpuc::range rows{ghosts, ghosts + mesh.ny}, faces{ghosts, ghosts + mesh.nx + 1};
  gpuc::parallel_for(gpuc::grid{rows, faces}, [&](int j, int i) {
    const int at = j * mesh.width + i, before = at - 1;
    flux.set(at,
             fluxBetween(primitive[before] + 0.5 * slope[before], primitive[at] - 0.5 * slope[at]));
  });
}

void findFluxesY(const Mesh &mesh, const Field &primitive, const Field &slope, Field &flux) {
  const gpuc::range faces{ghosts, ghosts + mesh.ny + 1}, columns{ghosts, ghosts + mesh.nx};
  gpuc::parallel_for(gpuc::grid{faces, columns}, [&](int j, int i) {
    const int at = j * mesh.width + i, before = at - mesh.width;
    flux.set(at, turned(fluxBetween(turned(primitive[before] + 0.5 * slope[before]),
                                    turned(primitive[at] - 0.5 * slope[at]))));
  });
}

void applyFluxes(const Mesh &mesh, double dt, const Field &fluxX, const Field &fluxY,
                 Field &conserved) {
  const double ratioX = dt / mesh.dx, ratioY = dt / mesh.dy;
  gpuc::parallel_for(cellsOf(mesh), [&](int j, int i) {
    const int at = j * mesh.width + i;
    conserved.set(at, conserved[at] - ratioX * (fluxX[at + 1] - fluxX[at]) -
                          ratioY * (fluxY[at + mesh.width] - fluxY[at]));
  });
}

} // namespace hydro
