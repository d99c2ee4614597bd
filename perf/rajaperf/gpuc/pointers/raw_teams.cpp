// The same kernels, with a raw pointer for each array and each list.
#define PERF_RAW_POINTERS

#include "perf/rajaperf/gpuc/teams.cpp" // NOLINT(bugprone-suspicious-include)
