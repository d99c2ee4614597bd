// The CPU's OpenMP baseline again, for -fgpuc-openmp.
#define PERF_OFFLOADS_OPENMP

#include "perf/rajaperf/baselines/host.cpp" // NOLINT(bugprone-suspicious-include)
