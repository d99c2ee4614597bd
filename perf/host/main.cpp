// Times one workload for perf/host-cost, or lists them all. With PERF_LAUNCHES, the results of
// a kernel that captures a raw pointer lie on the device meanwhile.
#include "perf/host/workloads.h"

#ifdef PERF_LAUNCHES
#include <gpuc/gpuc.hpp>
#endif

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string_view>
#include <sys/resource.h>
#include <thread>
#include <vector>

namespace {

int measure(const perf::Workload &workload) {
  // gpuc's runtime has threads, and the C library takes its locks only once a process has had one.
  std::thread([] {}).join();
  std::vector<int> cells(1 << 18);
  std::chrono::duration<double, std::nano> quickest = std::chrono::hours(1);
  double checksum = 0;
#ifdef PERF_LAUNCHES
  gpuc::parallel_for(cells.size(), [first = cells.data()](int i) { first[i] = i; });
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
  return 0;
}

} // namespace

int main(int argc, char **argv) try {
  for (const perf::Workload &workload : perf::workloads()) {
    if (argc == 1)
      std::puts(workload.name);
    else if (argv[1] == std::string_view(workload.name))
      return measure(workload);
  }
  return argc == 1 ? 0 : 2;
} catch (const std::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
