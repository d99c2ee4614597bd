// Host code that is made of calls, and so meets gpuc's tests and hooks as often as any can.
#pragma once

#include <span>

namespace perf {

struct Workload {
  const char *name;
  /// Does so many rounds, and returns a checksum.
  double (*run)(int rounds);
  /// A batch of so many rounds takes some milliseconds.
  int batch;
  int batches = 25;
};

std::span<const Workload> workloads();

} // namespace perf
