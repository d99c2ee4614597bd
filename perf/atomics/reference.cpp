#include "perf/atomics/problems.h"
#include "perf/rajaperf/baselines/host.h"
#include "perf/rajaperf/catalogue.h"

namespace perf::raja {

std::vector<Kernel> catalogue() { return kernelsOf(AllProblems{}); }
Entries serialEntries() { return entriesOf(AllProblems{}); }

} // namespace perf::raja
