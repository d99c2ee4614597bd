// What the groups of kernels share.
#include "perf/rajaperf/gpuc/side.h"

namespace perf::raja {

void load(gpuc::indices &to, const Array &from) {
  to = from.elementBytes == sizeof(int) ? gpuc::indices(elementsOf<int>(from))
                                        : gpuc::indices(elementsOf<Index>(from));
}

Entries gpucEntries() { return allEntriesOf(Gpuc{}); }

} // namespace perf::raja
