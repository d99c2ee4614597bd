// The same kernels, with a raw pointer for each array and each list.
#define PERF_RAW_POINTERS

// NOLINTBEGIN(bugprone-suspicious-include)
#include "perf/rajaperf/gpuc/loops.cpp"
#include "perf/rajaperf/gpuc/nests.cpp"
#include "perf/rajaperf/gpuc/paper.cpp"
#include "perf/rajaperf/gpuc/teams.cpp"
// NOLINTEND(bugprone-suspicious-include)

namespace perf::raja {

Entries pointerEntries() { return allEntriesOf(Gpuc{}); }

} // namespace perf::raja
