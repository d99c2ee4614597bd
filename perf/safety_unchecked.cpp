#include "perf/safety_kernels.h"

void perf::runUnchecked(SafetyKernel kernel, SafetyData &data) { runKernel(kernel, data); }
