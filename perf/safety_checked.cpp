#include "perf/safety_kernels.h"

void perf::runChecked(SafetyKernel kernel, SafetyData &data) { runKernel(kernel, data); }
