// A whole application: compressible flow in two dimensions, checked against exact solutions, and
// timed from host data to host data: on buffers beside its twin in CUDA, and on plain vectors
// beside resident ones.
#include "perf/command_line.h"
#include "perf/hydro/checks.h"
#include "perf/json.h"
#include "perf/timing.h"

#include <gpuc/gpuc.hpp>

#include <algorithm>
#include <cstdio>

namespace hydro {
namespace {

constexpr unsigned rounds = 7;
/// Beyond this, the twin's indices overflow.
constexpr int smallestSide = 16, largestSide = 16384;

struct Options {
  bool checksOnly = false;
  bool runsOnce = false;
  std::string jsonFile;
  std::vector<int> sides;
};

struct Result {
  int side = 0;
  int steps = 0;
  double error = 0;
  /// For each solver.
  std::vector<perf::Timing> timings;
};

Result measure(const std::vector<Solver> &solvers, int side) {
  const Mesh mesh{side, side};
  const Gas start = startOfSodTube(mesh);
  Result result{side, 0, 0, {}};
  // Each timed run gets a gas that is ready, so that setting it up is no part of the time.
  std::vector<std::vector<Gas>> gases(solvers.size(), std::vector(rounds, start));
  std::vector<perf::Batch> batches;
  for (std::size_t k = 0; k < solvers.size(); ++k) {
    Gas gas = start;
    const Summary summary = solvers[k].simulate(mesh, gas, sodDuration);
    const double error = checkSodTube(solvers[k], mesh, gas, summary);
    if (k == 0)
      result = {side, summary.steps, error, {}};
    else if (summary.steps != result.steps || std::abs(error - result.error) > 1e-9)
      throw std::runtime_error("the two solvers disagree");
    batches.emplace_back([&, k, round = std::size_t{0}](int) mutable {
      solvers[k].simulate(mesh, gases[k].at(round++), sodDuration);
    });
  }
  result.timings = perf::timeOnceEach(batches, rounds);
  return result;
}

void print(const Result &result, double target) {
  std::printf("%5d^2 %6d %9.6f", result.side, result.steps, result.error);
  for (const perf::Timing &timing : result.timings)
    std::printf(" %12.2f %6.1f%%", 1e3 * timing.seconds, 100 * timing.spread);
  if (result.timings.size() > 1) {
    const double ratio = result.timings[0].seconds / result.timings[1].seconds;
    std::printf("  %.3f <= %.2f %s", ratio, target, ratio <= target ? "met" : "MISSED");
  }
  std::printf("\n");
}

void writeJson(const std::string &file, const std::vector<Result> &results) {
  std::vector<perf::Record> runs;
  for (const Result &result : results) {
    perf::Record run{
        {"side", result.side}, {"steps", result.steps}, {"density_error", result.error}};
    for (std::size_t k = 0; k < result.timings.size(); ++k) {
      const std::string solver = k == 0 ? "gpuc" : "cuda";
      run.emplace_back(solver + "_seconds", result.timings[k].seconds);
      run.emplace_back(solver + "_spread", result.timings[k].spread);
    }
    runs.push_back(std::move(run));
  }
  perf::writeJson(file, {{"device", gpuc::device_name()}}, "runs", runs);
}

void runOnce(const Solver &solver, int side) {
  const Mesh mesh{side, side};
  Gas gas = startOfSodTube(mesh);
  const Summary summary = solver.simulate(mesh, gas, sodDuration);
  std::printf("%d steps, error %.6f\n", summary.steps, checkSodTube(solver, mesh, gas, summary));
}

/// The first solver may take `target(side)` times as long as the second.
std::vector<Result> compare(const std::vector<Solver> &solvers, const std::vector<int> &sides,
                            double (*target)(int side)) {
  std::printf("%7s %6s %9s", "cells", "steps", "error");
  for (const Solver &solver : solvers)
    std::printf(" %8s, ms %7s", solver.name, "spread");
  std::printf("\n");
  std::vector<Result> results;
  for (const int side : sides)
    print(results.emplace_back(measure(solvers, side)), target(side));
  return results;
}

void run(Options options) {
  const std::string device = gpuc::device_name();
  std::printf("device: %s\n", device.c_str());
  const std::vector<Solver> twins{{"vectors", simulateOnVectors},
                                  {"resident", simulateOnResidentVectors}};
  if (options.runsOnce) {
    for (const int side : options.sides)
      runOnce(twins.front(), side);
    return;
  }
  std::vector<Solver> solvers{{"gpuc", simulate}};
  if constexpr (PERF_HAS_CUDA) {
    if (device.starts_with("cuda:")) {
      chooseCudaDevice(gpuc::current_device());
      solvers.push_back({"CUDA", simulateWithCuda});
    }
  }
  std::ranges::for_each(solvers, checkSolver);
  std::ranges::for_each(twins, checkSolver);
  if (options.checksOnly)
    return;

  if (options.sides.empty())
    options.sides = device.starts_with("cpu") ? std::vector{256} : std::vector{256, 1024};
  const std::vector<Result> results = compare(solvers, options.sides, [](int) { return 1.0; });
  compare(twins, options.sides, [](int side) { return side < 1024 ? 1.25 : 1.05; });
  if (!options.jsonFile.empty())
    writeJson(options.jsonFile, results);
}

} // namespace
} // namespace hydro

int main(int argc, char **argv) {
  hydro::Options options;
  perf::CommandLine line;
  line.addFlag("--check", options.checksOnly,
               "Check the answers on small meshes, and time nothing");
  line.addFlag("--once", options.runsOnce,
               "Solve once on plain vectors, as for GPUC_REPORT, and time nothing");
  line.addFile("--json", options.jsonFile, "Also write the figures to this file");
  line.addNumbers("SIDE", options.sides,
                  {.least = hydro::smallestSide, .most = hydro::largestSide, .step = 2},
                  "Solve Sod's tube on SIDE x SIDE cells");
  line.exclude("--check", {"--once", "--json", "SIDE"});
  line.require("--once", "SIDE");
  return line.run(argc, argv, [&] { hydro::run(options); });
}
