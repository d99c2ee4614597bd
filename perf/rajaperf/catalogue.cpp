#include "perf/rajaperf/catalogue.h"

#include "perf/rajaperf/problems/all.h"

namespace perf::raja {

std::vector<Kernel> catalogue() { return kernelsOf(AllProblems{}); }

} // namespace perf::raja
