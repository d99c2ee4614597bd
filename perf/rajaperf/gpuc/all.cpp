// What the groups of kernels share.
#include "perf/rajaperf/gpuc/side.h"

namespace perf::raja {
namespace {

template <class Side> Entries allEntriesOf(Side side) {
  Entries all;
  for (const Entries &group : {gpucPaperEntries(side), gpucLoopEntries(side), gpucNestEntries(side),
                               gpucTeamEntries(side)})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

} // namespace

void load(gpuc::indices &to, const Array &from) {
  to = from.elementBytes == sizeof(int) ? gpuc::indices(elementsOf<int>(from))
                                        : gpuc::indices(elementsOf<Index>(from));
}

Entries gpucEntries() { return allEntriesOf(Vectors{}); }
Entries pointerEntries() { return allEntriesOf(PointersInto<Vectors>{}); }

} // namespace perf::raja
