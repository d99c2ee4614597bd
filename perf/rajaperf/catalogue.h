// The suite's kernels, and their inputs.
#pragma once

#include "perf/rajaperf/arrays.h"

namespace perf::raja {

struct Inputs {
  /// The same on every run.
  Arrays arrays;
  /// The least that one step must read and write.
  double bytes;
};

struct Kernel {
  const char *name;
  Inputs (*inputs)(Size);
};

std::vector<Kernel> catalogue();

} // namespace perf::raja
