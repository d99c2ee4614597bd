// The other loops of one dimension.
#include "perf/rajaperf/gpuc/side.h"
#include "perf/rajaperf/problems/halo.h"
#include "perf/rajaperf/problems/meshes.h"
#include "perf/rajaperf/problems/reductions.h"
#include "perf/rajaperf/problems/streams.h"

namespace perf::raja {

static void launch(Triad<Gpuc> &p) {
  gpuc::parallel_for(p.n, [&](Index i) { p.item(i); });
}

static void launch(Hydro1d<Gpuc> &p) {
  gpuc::parallel_for(p.n, [&](Index i) { p.item(i); });
}

static void launch(Eos<Gpuc> &p) {
  gpuc::parallel_for(p.n, [&](Index i) { p.item(i); });
}

static void launch(DiffPredict<Gpuc> &p) {
  gpuc::parallel_for(p.n, [&](Index i) { p.item(i); });
}

static void launch(Planckian<Gpuc> &p) {
  gpuc::parallel_for(p.n, [&](Index i) { p.item(i); });
}

static void launch(IfQuad<Gpuc> &p) {
  gpuc::parallel_for(p.n, [&](Index i) { p.item(i); });
}

static void launch(FirstMin<Gpuc> &p) {
  p.deliver(gpuc::reduce(
      p.n, Least{}, [](Least a, Least b) { return Least::combine(a, b); },
      [&](Index i) { return p.item(i); }));
}

static void launch(Reduce3Int<Gpuc> &p) {
  p.deliver(gpuc::reduce(
      p.n, Summary{}, [](Summary a, Summary b) { return Summary::combine(a, b); },
      [&](Index i) { return p.item(i); }));
}

static void launch(PiReduce<Gpuc> &p) {
  p.deliver(gpuc::reduce(p.n, 0.0, std::plus<>{}, [&](Index i) { return p.item(i); }));
}

static void launch(TrapInt<Gpuc> &p) {
  p.deliver(gpuc::reduce(p.n, 0.0, std::plus<>{}, [&](Index i) { return p.item(i); }));
}

static void launch(NodalAccumulation3d<Gpuc> &p) {
  forEachListed(p.real, p.mesh.zones, [&](Index i) { p.zone(i); });
}

static void launch(HaloPacking<GpucWithBuffers> &p) {
  for (int to = 0; to < p.neighbours; ++to) {
    auto &message = p.sent[to];
    Index start = 0;
    for (const auto &field : p.fields) {
      forEachListed(p.edges[to], p.length(to),
                    [&](Index k, Index cell) { message[start + k] = field[cell]; });
      start += p.length(to);
    }
    gpuc::synchronize();
  }
  for (int from = 0; from < p.neighbours; ++from) {
    const auto &message = p.received[from];
    Index start = 0;
    for (auto &field : p.fields) {
      forEachListed(p.ghosts[from], p.length(from),
                    [&](Index k, Index cell) { field[cell] = message[start + k]; });
      start += p.length(from);
    }
  }
  gpuc::synchronize();
}

Entries gpucLoopEntries(Gpuc) {
  Entries entries = gpucEntriesOf<Gpuc, Triad, Hydro1d, Eos, DiffPredict, Planckian, IfQuad,
                                  FirstMin, Reduce3Int, PiReduce, TrapInt, NodalAccumulation3d>();
  entries.push_back(entryFor<GpucContender<HaloPacking, GpucWithBuffers>>());
  return entries;
}

} // namespace perf::raja
