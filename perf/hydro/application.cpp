// The time loop as an application has it: in a file without kernels, over plain vectors, with
// scratch from `malloc` at each step, and with output. Its twin keeps all arrays resident instead.
#include "perf/hydro/scheme.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

namespace hydro {
namespace {

constexpr int stepsBetweenOutputs = 100;

using Vectors = std::array<std::vector<double>, 4>;

Vectors makeVectors(const Mesh &mesh) {
  Vectors parts;
  for (std::vector<double> &part : parts)
    part.resize(mesh.cells);
  return parts;
}

struct Allocated {
  explicit Allocated(const Mesh &mesh) {
    for (double *&part : parts)
      part = static_cast<double *>(std::malloc(mesh.cells * sizeof(double)));
  }
  ~Allocated() { std::ranges::for_each(parts, std::free); }
  Allocated(const Allocated &) = delete;
  Allocated &operator=(const Allocated &) = delete;

  std::array<double *, 4> parts{};
};

template <class Arrays> Scratch scratchIn(const Mesh &mesh, Arrays &arrays) {
  auto &[slopeX, slopeY, fluxX, fluxY] = arrays;
  return {{mesh, slopeX.parts}, {mesh, slopeY.parts}, {mesh, fluxX.parts}, {mesh, fluxY.parts}};
}

struct Solution {
  explicit Solution(const Mesh &mesh)
      : conserved(makeVectors(mesh)), primitive(makeVectors(mesh)) {}

  Vectors conserved, primitive;
};

/// `withScratch` calls its argument with the scratch of one step.
template <class WithScratch>
Summary run(const Mesh &mesh, Gas &gas, double duration, Solution &state, WithScratch withScratch) {
  std::ofstream output("/dev/null", std::ios::binary);
  const std::unique_ptr<Scheme> scheme = makeMusclHancock(mesh);
  Field conserved(mesh, state.conserved), primitive(mesh, state.primitive);
  load(mesh, gas, conserved);
  int steps = 0;
  for (double left = duration; left > 0;) {
    const double dt = std::min(left, scheme->prepare(conserved, primitive));
    withScratch([&](Scratch scratch) { scheme->advance(dt, conserved, primitive, scratch); });
    left -= dt;
    if (++steps % stepsBetweenOutputs == 0)
      output.write(reinterpret_cast<const char *>(state.conserved[0].data()),
                   static_cast<std::streamsize>(mesh.cells * sizeof(double)));
  }
  const Totals totals = totalsOf(mesh, conserved);
  store(mesh, conserved, gas);
  return {steps, totals.mass, totals.energy};
}

} // namespace

Summary simulateOnVectors(const Mesh &mesh, Gas &gas, double duration) {
  Solution state(mesh);
  return run(mesh, gas, duration, state, [&](auto advance) {
    std::array arrays{Allocated(mesh), Allocated(mesh), Allocated(mesh), Allocated(mesh)};
    advance(scratchIn(mesh, arrays));
  });
}

Summary simulateOnResidentVectors(const Mesh &mesh, Gas &gas, double duration) {
  struct Kept {
    std::array<gpuc::buffer<double>, 4> parts;
  };
  Solution state(mesh);
  std::array<Kept, 4> arrays;
  for (Kept &kept : arrays)
    for (gpuc::buffer<double> &part : kept.parts)
      part = {static_cast<std::size_t>(mesh.cells), gpuc::uninitialized};
  const gpuc::resident keep{gas, state};
  return run(mesh, gas, duration, state, [&](auto advance) { advance(scratchIn(mesh, arrays)); });
}

} // namespace hydro
