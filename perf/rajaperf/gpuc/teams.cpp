// The kernels whose items work together.
#include "perf/rajaperf/problems/teams.h"
#include "perf/rajaperf/gpuc/side.h"
#include "perf/rajaperf/problems/reductions.h"

namespace perf::raja {

static void launch(MatMatShared<Gpuc> &p) {
  gpuc::parallel_teams(gpuc::grid{p.tiles, p.tiles}, gpuc::shape<16, 16>{},
                       [&](auto &team, Index down, Index across) {
                         gpuc::scratch<double, 256> left(team), right(team), sums(team);
                         p.work(team, down, across, left, right, sums);
                       });
}

static void launch(Mass3dpa<Gpuc> &p) {
  gpuc::parallel_teams(p.elements, gpuc::shape<5, 5>{}, [&](auto &team, Index element) {
    gpuc::scratch<double, 125> one(team), other(team), matrix(team);
    p.work(team, 0, element, one, other, matrix);
  });
}

static void launch(IndexList<Gpuc> &p) {
  // An algorithm's output must have a size, which a pointer lacks.
  const std::span list(&p.list[0], p.n);
  p.deliver(gpuc::copy_if(p.n, list, [&](int i) { return p.isListed(i); }));
}

Entries gpucTeamEntries(Gpuc) { return gpucEntriesOf<Gpuc, IndexList, MatMatShared, Mass3dpa>(); }

} // namespace perf::raja
