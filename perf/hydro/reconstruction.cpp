// What makes the method second order: slopes within the cells, and values at the middle of the
// step. The faces on the walls need those of the first ghosts.
#include "perf/hydro/fields.h"

namespace hydro {

void findSlopes(const Mesh &mesh, const Field &primitive, Field &slopeX, Field &slopeY) {
  const int width = mesh.width;
  gpuc::parallel_for(cellsOf(mesh, 1), [&](int j, int i) {
    const int at = j * width + i;
    slopeX.set(at, slopeOf(primitive[at - 1], primitive[at], primitive[at + 1]));
  });
  gpuc::parallel_for(cellsOf(mesh, 1), [&](int j, int i) {
    const int at = j * width + i;
    slopeY.set(at, slopeOf(primitive[at - width], primitive[at], primitive[at + width]));
  });
}

void takeHalfStep(const Mesh &mesh, double dt, const Field &slopeX, const Field &slopeY,
                  Field &primitive) {
  const double ratioX = dt / mesh.dx, ratioY = dt / mesh.dy;
  gpuc::parallel_for(cellsOf(mesh, 1), [&](int j, int i) {
    const int at = j * mesh.width + i;
    primitive.set(at, halfStepOf(primitive[at], slopeX[at], slopeY[at], ratioX, ratioY));
  });
}

} // namespace hydro
