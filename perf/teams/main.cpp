// Tiled kernels in `parallel_teams`, beside the same algorithms in CUDA.
#include "perf/command_line.h"
#include "perf/teams/teams.h"
#include "perf/timing.h"

#include <gpuc/gpuc.hpp>

#include <cmath>
#include <cstdio>
#include <random>
#include <string>

namespace perf {
namespace {

Matrix randomMatrix(std::size_t n, std::minstd_rand &random) {
  Matrix values(n * n);
  for (float &value : values)
    value = std::uniform_real_distribution<float>(0, 1)(random);
  return values;
}

/// Every element of a transpose is compared. A product is multiplied by a vector of ones, which
/// each of its elements goes into.
bool isRight(Tiled kernel, std::size_t n, const Matrix &a, const Matrix &b, const Matrix &c) {
  std::vector<double> rowSums(n);
  for (std::size_t at = 0; at < b.size(); ++at)
    rowSums[at / n] += b[at];
  for (std::size_t j = 0; j < n; ++j) {
    double wanted = 0, found = 0;
    for (std::size_t i = 0; i < n; ++i) {
      if (kernel < Tiled::Product && c[j * n + i] != a[i * n + j])
        return false;
      wanted += a[j * n + i] * rowSums[i];
      found += c[j * n + i];
    }
    if (kernel >= Tiled::Product && !(std::abs(found - wanted) <= 1e-6 * wanted))
      return false;
  }
  return true;
}

void measure(const char *name, Tiled kernel, int n, bool times) {
  std::minstd_rand random(n);
  const Matrix a = randomMatrix(n, random), b = randomMatrix(n, random);
  std::vector<TiledRun> runs{gpucRun(kernel, n, a, b)};
  if constexpr (PERF_HAS_CUDA)
    if (const std::string device = gpuc::device_name(); device.starts_with("cuda:"))
      runs.push_back(cudaRun(kernel, n, a, b, std::stoi(device.substr(5))));
  std::vector<Batch> batches;
  for (const TiledRun &run : runs) {
    run.launch(1);
    if (!isRight(kernel, n, a, b, run.result()))
      throw std::runtime_error((batches.empty() ? "gpuc's " : "CUDA's ") + std::string(name) +
                               " is wrong");
    batches.push_back(run.launch);
  }
  if (!times) {
    std::printf("%s: right\n", name);
    return;
  }
  const std::vector<Timing> timings = timeInTurns(batches, Effort{.rounds = 11});
  std::printf("%-30s %5d", name, n);
  for (const Timing &timing : timings)
    std::printf(" %10.1f %6.1f%%", 1e6 * timing.seconds, 100 * timing.spread);
  if (const double gain = timings.back().seconds / timings.front().seconds; timings.size() > 1)
    std::printf("  %5.3f >= 0.97 %s", gain, gain >= 0.97 ? "met" : "MISSED");
  std::printf("\n");
}

void measureAll(bool times) {
  const std::string device = gpuc::device_name();
  std::printf("device: %s\n", device.c_str());
  if (times)
    std::printf("%-30s %5s %10s %7s %10s %7s  gain\n", "microseconds", "n", "gpuc", "spread",
                "CUDA", "spread");
  const int n = !times ? 131 : device.starts_with("cpu") ? 1024 : 4096;
  measure("transpose", Tiled::Transpose, times ? 2 * n : n, times);
  measure("transpose, teams of 4 x 4", Tiled::SmallTranspose, times ? 2 * n : n, times);
  measure("GEMM, one sum for each item", Tiled::Product, n, times);
  measure("GEMM, 4 x 4 sums for each", Tiled::RegisterProduct, n, times);
}

} // namespace
} // namespace perf

int main(int argc, char **argv) { return perf::checkOrTime(argc, argv, perf::measureAll); }
