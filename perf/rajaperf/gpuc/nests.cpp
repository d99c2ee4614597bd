// The grids and the matrices.
#include "perf/rajaperf/gpuc/side.h"
#include "perf/rajaperf/problems/grids.h"
#include "perf/rajaperf/problems/matrices.h"

namespace perf::raja {

using gpuc::grid;
using gpuc::range;

static void launch(NestedInit<Gpuc> &p) {
  gpuc::parallel_for(grid{p.n, p.n, p.n}, [&](Index k, Index j, Index i) { p.item(k, j, i); });
}

static void launch(Hydro2d<Gpuc> &p) {
  const grid inner{range{1, p.n - 1}, range{1, p.n - 1}};
  gpuc::parallel_for(inner, [&](Index k, Index j) { p.forces(k, j); });
  gpuc::parallel_for(inner, [&](Index k, Index j) { p.accelerate(k, j); });
  gpuc::parallel_for(inner, [&](Index k, Index j) { p.move(k, j); });
}

static void launch(Fdtd2d<Gpuc> &p) {
  for (p.now = 0; p.now < p.steps; ++p.now) {
    gpuc::parallel_for(p.n, [&](Index i) { p.drive(i); });
    gpuc::parallel_for(grid{range{1, p.n}, p.n}, [&](Index j, Index i) { p.advanceEy(j, i); });
    gpuc::parallel_for(grid{p.n, range{1, p.n}}, [&](Index j, Index i) { p.advanceEx(j, i); });
    gpuc::parallel_for(grid{p.n - 1, p.n - 1}, [&](Index j, Index i) { p.advanceHz(j, i); });
  }
}

static void launch(Jacobi2d<Gpuc> &p) {
  const grid inner{range{1, p.n - 1}, range{1, p.n - 1}};
  gpuc::parallel_for(inner, [&](Index j, Index i) { p.there(j, i); });
  gpuc::parallel_for(inner, [&](Index j, Index i) { p.back(j, i); });
}

static void launch(Heat3d<Gpuc> &p) {
  const grid inner{range{1, p.n - 1}, range{1, p.n - 1}, range{1, p.n - 1}};
  gpuc::parallel_for(inner, [&](Index k, Index j, Index i) { p.there(k, j, i); });
  gpuc::parallel_for(inner, [&](Index k, Index j, Index i) { p.back(k, j, i); });
}

static void launch(Gemm<Gpuc> &p) {
  gpuc::parallel_for(grid{p.n, p.n}, [&](Index i, Index j) { p.item(i, j); });
}

static void launch(Atax<Gpuc> &p) {
  gpuc::parallel_for(p.n, [&](Index i) { p.row(i); });
  gpuc::parallel_for(p.n, [&](Index j) { p.column(j); });
}

static void launch(Adi<Gpuc> &p) {
  gpuc::parallel_for(range{1, p.n - 1}, [&](Index i) { p.column(i); });
  gpuc::parallel_for(range{1, p.n - 1}, [&](Index i) { p.row(i); });
}

static void launch(FloydWarshall<Gpuc> &p) {
  for (p.via = 0; p.via < p.pivots; ++p.via) {
    gpuc::parallel_for(grid{p.n, p.n}, [&](Index i, Index j) { p.item(i, j); });
    std::swap(p.known, p.better);
  }
}

Entries gpucNestEntries(Gpuc) {
  return gpucEntriesOf<Gpuc, NestedInit, Hydro2d, Fdtd2d, Jacobi2d, Heat3d, Gemm, Atax, Adi,
                       FloydWarshall>();
}

} // namespace perf::raja
