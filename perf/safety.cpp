// What the safety rules cost: kernels beside their twins without bounds checks, and launches.
#include "perf/safety.h"
#include "perf/command_line.h"
#include "perf/timing.h"

#include <gpuc/gpuc.hpp>

#include <algorithm>
#include <cstdio>
#include <random>
#include <string>

namespace perf {
namespace {

using namespace std::chrono_literals;

struct Sizes {
  int side;
  int order;
  /// The side of a cube, with a row of the sparse matrix for each of its points.
  int edge;
};

/// All values are small integers, so that every answer is exact in any order.
SafetyData makeData(Sizes sizes) {
  std::minstd_rand random(1); // NOLINT(bugprone-random-generator-seed)
  SafetyData data;
  data.side = sizes.side;
  data.order = sizes.order;
  for (std::vector<float> *dense : {&data.a, &data.b, &data.c}) {
    dense->resize(static_cast<std::size_t>(sizes.side) * sizes.side);
    for (float &element : *dense)
      element = static_cast<float>(random() % 8);
  }
  return data;
}

/// Each point is tied to those within `reach` steps along the axes: 7 for one step, 27 for three.
void makeMatrix(SafetyData &data, int edge, int reach) {
  const int rows = edge * edge * edge;
  data.rowStart = {0};
  data.column.clear();
  data.value.clear();
  for (int row = 0; row < rows; ++row) {
    for (int k = 0; k < 27; ++k) {
      const int dz = k / 9 - 1, dy = k / 3 % 3 - 1, dx = k % 3 - 1;
      const int column = row + (dz * edge + dy) * edge + dx;
      if (dz * dz + dy * dy + dx * dx <= reach && column >= 0 && column < rows) {
        data.column.push_back(column);
        data.value.push_back(k % 5);
      }
    }
    data.rowStart.push_back(static_cast<int>(data.column.size()));
  }
  data.x.assign(data.a.begin(), data.a.begin() + rows);
  data.y.resize(rows);
}

/// Each element of `column` becomes a key, to be found among the ascending `rowStart`.
void makeKeys(SafetyData &data) {
  std::minstd_rand random(1); // NOLINT(bugprone-random-generator-seed)
  for (int &key : data.column)
    key = static_cast<int>(random() % data.rowStart.back());
}

void makeAtoms(SafetyData &data, int items, int atoms) {
  data.kinds.assign(30, {100, 2, 3, 100});
  for (int k = 0; k < atoms; ++k) {
    const auto place = static_cast<float>(k);
    data.atoms.push_back({0.1F * place, 0.2F * place, 0.3F * place, k % 30});
  }
  data.y.resize(items);
}

/// One element of the answer, by other code than the kernels'.
double expected(SafetyKernel kernel, const SafetyData &d, int at) {
  double sum = 0;
  if (kernel == SafetyKernel::Triad)
    return d.a[at] + 3.0 * d.b[at];
  if (kernel == SafetyKernel::Stencil) {
    for (const int step : {-d.side, -1, 1, d.side})
      if (const int next = at + step; next >= 0 && next < d.side * d.side &&
                                      (std::abs(step) > 1 || next / d.side == at / d.side))
        sum += d.a[next];
    return sum - 4.0 * d.a[at];
  }
  if (kernel == SafetyKernel::Gemm) {
    for (int k = d.order; k-- > 0;)
      sum += double{d.a[at - at % d.order + k]} * d.b[k * d.order + at % d.order];
    return sum;
  }
  if (kernel == SafetyKernel::Lookup)
    return d.x[std::ranges::upper_bound(d.rowStart, d.column[at]) - d.rowStart.begin() - 1];
  if (kernel == SafetyKernel::Docking) {
    float rounded = 0;
    for (const auto [x, y, z, kind] : d.atoms) {
      const float distance = std::hypot(x - static_cast<float>(at), y, z);
      const auto [size, charge, inside, outside] = d.kinds[kind];
      rounded += distance < size ? inside * distance : charge * distance + outside;
    }
    return rounded;
  }
  for (int k = d.rowStart[at + 1]; k-- > d.rowStart[at];)
    sum += d.value[k] * d.x[d.column[k]];
  return sum;
}

void checkAnswer(const std::string &name, SafetyKernel kernel, SafetyData &data) {
  const bool isInY = kernel >= SafetyKernel::Csr;
  // Its roots round.
  const double allowed = kernel == SafetyKernel::Docking ? 1e-4 : 0;
  const int count = isInY                          ? static_cast<int>(data.y.size())
                    : kernel == SafetyKernel::Gemm ? data.order * data.order
                                                   : data.side * data.side;
  for (const auto run : {runChecked, runUnchecked}) {
    std::ranges::fill(data.c, -1);
    std::ranges::fill(data.y, -1);
    run(kernel, data);
    for (int at = count - 1; at >= 0; at -= 1 + count / 10'000)
      if (const double wanted = expected(kernel, data, at);
          !(std::abs((isInY ? data.y[at] : data.c[at]) - wanted) <= allowed * std::abs(wanted)))
        throw std::runtime_error(name + " is wrong at element " + std::to_string(at));
  }
}

void measure(const char *name, SafetyKernel kernel, SafetyData &data, double target, bool times) {
  checkAnswer(name, kernel, data);
  if (!times) {
    std::printf("%s: right\n", name);
    return;
  }
  const gpuc::resident keep{data.a,     data.b, data.c, data.rowStart, data.column,
                            data.value, data.x, data.y, data.atoms,    data.kinds};
  std::vector<Batch> batches;
  for (const auto run : {runChecked, runUnchecked})
    batches.push_back(batchOf([&, run] { run(kernel, data); }, [] { gpuc::synchronize(); }));
  const std::vector<Timing> timings = timeInTurns(batches, 0ms);
  std::printf("%-16s", name);
  for (const Timing &timing : timings)
    std::printf(" %9.1f %6.1f%%", 1e6 * timing.seconds, 100 * timing.spread);
  const double ratio = timings[0].seconds / timings[1].seconds;
  std::printf(" %7.3f  <= %.2f %s\n", ratio, target, ratio <= target ? "met" : "MISSED");
}

void measureKernels(bool times) {
  const bool isGpu = !gpuc::device_name().starts_with("cpu");
  const Sizes sizes = !times  ? Sizes{33, 17, 5}
                      : isGpu ? Sizes{8192, 2048, 160}
                              : Sizes{4096, 512, 96};
  SafetyData data = makeData(sizes);
  if (times)
    std::printf("%-16s %9s %7s %9s %7s %7s  target\n", "microseconds", "default", "spread",
                "unchecked", "spread", "ratio");
  measure("triad", SafetyKernel::Triad, data, 1.02, times);
  measure("guarded stencil", SafetyKernel::Stencil, data, 1.02, times);
  measure("naive GEMM", SafetyKernel::Gemm, data, 1.02, times);
  makeMatrix(data, sizes.edge, 1);
  measure("CSR, 7 a row", SafetyKernel::Csr, data, 1.10, times);
  makeMatrix(data, sizes.edge, 3);
  measure("CSR, 27 a row", SafetyKernel::Csr, data, 1.10, times);
  makeKeys(data);
  measure("binary search", SafetyKernel::Lookup, data, 1.05, times);
  makeAtoms(data, 4 * sizes.side, 10 * sizes.order);
  measure("table in a loop", SafetyKernel::Docking, data, 1.05, times);
}

/// The checks cannot be turned off, so this times all that a launch of a few items does. On one
/// thread of the CPU, that is an upper bound on them.
void measureLaunches() {
  SafetyData data = makeData({1, 1, 1});
  data.a.reserve(1 << 24);
  const auto time = [&](const char *name, auto change) {
    const Batch batch = [&](int calls) {
      for (int call = 0; call < calls; ++call) {
        change(call);
        runChecked(SafetyKernel::Stencil, data);
      }
    };
    const double seconds = timeInTurns({batch}, 0ms).front().seconds;
    std::printf("%-44s %7.3f microseconds\n", name, 1e6 * seconds);
    return seconds;
  };
  const double repeated = time("a whole launch, the same as the last", [](int) {});
  time("the same as one of the last 16", [&](int call) { data.a.resize(1 + call % 16); });
  time("the same as one of the last 4096", [&](int call) { data.a.resize(1 + call % 4096); });
  time("with sizes that the solver has not seen", [&](int) { data.a.push_back(0); });
  std::vector<char> cells(1 << 26);
  int next = 0;
  const Batch counted = [&](int calls) {
    for (int call = 0; call < calls; ++call, next = (next + 1) % (1 << 26))
      gpuc::parallel_for(1, [&](int i) { cells[next + i] = 1; });
  };
  std::printf("%-44s %7.3f microseconds\n", "a store, at an index that goes up each time",
              1e6 * timeInTurns({counted}, 0ms).front().seconds);
  std::printf("target for the first: <= 0.30 %s\n", repeated <= 0.3e-6 ? "met" : "MISSED");
}

} // namespace
} // namespace perf

int main(int argc, char **argv) {
  bool onlyChecks = false, timesLaunches = false;
  perf::CommandLine line;
  line.addFlag("--check", onlyChecks, "Check the answers at small sizes, and time nothing");
  line.addFlag("--launches", timesLaunches,
               "Time launches; set GPUC_DEVICE=cpu and GPUC_THREADS=1");
  line.exclude("--check", {"--launches"});
  return line.run(argc, argv, [&] {
    std::printf("device: %s\n", gpuc::device_name().c_str());
    if (timesLaunches)
      perf::measureLaunches();
    else
      perf::measureKernels(!onlyChecks);
  });
}
