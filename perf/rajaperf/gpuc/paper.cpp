// The kernels that "GPU Offload in Rust" measures.
#include "perf/rajaperf/gpuc/side.h"
#include "perf/rajaperf/problems/material.h"
#include "perf/rajaperf/problems/matrices.h"
#include "perf/rajaperf/problems/meshes.h"
#include "perf/rajaperf/problems/streams.h"

namespace perf::raja {

static void launch(Energy<Gpuc> &p) {
  gpuc::parallel_for(p.n, [&](Index i) { p.predict(i); });
  gpuc::parallel_for(p.n, [&](Index i) { p.halfViscosity(i); });
  gpuc::parallel_for(p.n, [&](Index i) { p.correct(i); });
  gpuc::parallel_for(p.n, [&](Index i) { p.addWork(i); });
  gpuc::parallel_for(p.n, [&](Index i) { p.finish(i); });
  gpuc::parallel_for(p.n, [&](Index i) { p.fullViscosity(i); });
}

static void launch(Pressure<Gpuc> &p) {
  gpuc::parallel_for(p.n, [&](Index i) { p.stiffen(i); });
  gpuc::parallel_for(p.n, [&](Index i) { p.press(i); });
}

static void launch(Fir<Gpuc> &p) {
  gpuc::parallel_for(p.n, [&](Index i) { p.item(i); });
}

static void launch(Ltimes<Gpuc> &p) {
  gpuc::parallel_for(gpuc::grid{p.zones, p.groups, p.moments},
                     [&](Index z, Index g, Index m) { p.item(z, g, m); });
}

static void launch(Matvec3dStencil<Gpuc> &p) {
  forEachListed(p.real, p.mesh.zones, [&](Index i) { p.zone(i); });
}

static void launch(Vol3d<Gpuc> &p) {
  gpuc::parallel_for(gpuc::range{p.first, p.end}, [&](Index i) { p.zone(i); });
}

static void launch(DelDotVec2d<Gpuc> &p) {
  forEachListed(p.real, p.mesh.zones, [&](Index i) { p.zone(i); });
}

Entries gpucPaperEntries(Gpuc) {
  return gpucEntriesOf<Gpuc, Energy, Pressure, Fir, Ltimes, Matvec3dStencil, Vol3d, DelDotVec2d>();
}

} // namespace perf::raja
