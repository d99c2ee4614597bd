// Times one workload for perf/host-cost, or lists them all. With PERF_LAUNCHES, the results of
// a kernel lie on the device meanwhile. With PERF_RECORDS too, that kernel captures a raw pointer,
// so that the runtime records allocations.
#include "perf/command_line.h"
#include "perf/host/workloads.h"

#ifdef PERF_LAUNCHES
#include <gpuc/gpuc.hpp>
#endif

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <string>
#include <sys/resource.h>
#include <thread>
#include <vector>

namespace {

/// A container with a pointer in it would make the runtime record allocations.
std::array<int, 1 << 18> cells;

void measure(const perf::Workload &workload) {
  // gpuc's runtime has threads, and the C library takes its locks only once a process has had one.
  std::thread([] {}).join();
  std::chrono::duration<double, std::nano> quickest = std::chrono::hours(1);
  double checksum = 0;
#ifdef PERF_RECORDS
  gpuc::parallel_for(cells.size(), [first = cells.data()](int i) { first[i] = i; });
#elif defined(PERF_LAUNCHES)
  gpuc::parallel_for(cells.size(), [](int i) { cells[i] = i; });
#else
  cells.back() = static_cast<int>(cells.size()) - 1;
#endif
  for (int batch = 0; batch < workload.batches; ++batch) {
    const auto start = std::chrono::steady_clock::now();
    checksum += workload.run(workload.batch);
    quickest = std::min<decltype(quickest)>(quickest, std::chrono::steady_clock::now() - start);
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%.3f %ld %.17g\n", quickest.count() / workload.batch, usage.ru_maxrss,
              checksum + cells.back());
}

} // namespace

int main(int argc, char **argv) {
  std::vector<std::string> known;
  for (const perf::Workload &workload : perf::workloads())
    known.emplace_back(workload.name);
  std::string chosen;
  perf::CommandLine line;
  line.addChoice("WORKLOAD", chosen, known, "Time this one; without it, list them all");
  return line.run(argc, argv, [&] {
    for (const perf::Workload &workload : perf::workloads()) {
      if (chosen.empty())
        std::puts(workload.name);
      else if (chosen == workload.name)
        measure(workload);
    }
  });
}
