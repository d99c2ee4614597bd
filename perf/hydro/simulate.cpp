// The time loop. The fields are buffers, which stay on the device; only `gas` moves.
#include "perf/hydro/scheme.h"

#include <algorithm>

namespace hydro {

Summary simulate(const Mesh &mesh, Gas &gas, double duration) {
  std::array<std::array<gpuc::buffer<double>, 4>, 6> arrays;
  for (auto &parts : arrays)
    for (gpuc::buffer<double> &part : parts)
      part = {static_cast<std::size_t>(mesh.cells), gpuc::uninitialized};
  Field conserved(mesh, arrays[0]), primitive(mesh, arrays[1]);
  Scratch scratch{{mesh, arrays[2]}, {mesh, arrays[3]}, {mesh, arrays[4]}, {mesh, arrays[5]}};
  const std::unique_ptr<Scheme> scheme = makeMusclHancock(mesh);
  load(mesh, gas, conserved);
  int steps = 0;
  for (double left = duration; left > 0; ++steps) {
    const double dt = std::min(left, scheme->prepare(conserved, primitive));
    scheme->advance(dt, conserved, primitive, scratch);
    left -= dt;
  }
  const Totals totals = totalsOf(mesh, conserved);
  store(mesh, conserved, gas);
  return {steps, totals.mass, totals.energy};
}

} // namespace hydro
