// The time loop. The fields are buffers, which stay on the device; only `gas` moves.
#include "perf/hydro/fields.h"

#include <algorithm>

namespace hydro {

Summary simulate(const Mesh &mesh, Gas &gas, double duration) {
  Field conserved(mesh), primitive(mesh), slopeX(mesh), slopeY(mesh), fluxX(mesh), fluxY(mesh);
  load(mesh, gas, conserved);
  int steps = 0;
  for (double left = duration; left > 0; ++steps) {
    findPrimitives(mesh, conserved, primitive);
    const double dt = std::min(left, longestStep(mesh, primitive));
    reflectAtWalls(mesh, primitive);
    findSlopes(mesh, primitive, slopeX, slopeY);
    takeHalfStep(mesh, dt, slopeX, slopeY, primitive);
    findFluxesX(mesh, primitive, slopeX, fluxX);
    findFluxesY(mesh, primitive, slopeY, fluxY);
    applyFluxes(mesh, dt, fluxX, fluxY, conserved);
    left -= dt;
  }
  const Totals totals = totalsOf(mesh, conserved);
  store(mesh, conserved, gas);
  return {steps, totals.mass, totals.energy};
}

} // namespace hydro
