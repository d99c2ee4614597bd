// What the groups of kernels share.
#include "perf/rajaperf/gpuc/side.h"

namespace perf::raja {

void load(gpuc::indices &to, const Array &from) {
  to = from.elementBytes == sizeof(int) ? gpuc::indices(elementsOf<int>(from))
                                        : gpuc::indices(elementsOf<Index>(from));
}

Entries gpucEntries() {
  Entries all;
  for (const Entries &group :
       {gpucPaperEntries(), gpucLoopEntries(), gpucNestEntries(), gpucTeamEntries()})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

} // namespace perf::raja
