// What automatic data movement costs: loops of launches over plain vectors, beside their twins with
// `resident` and beside CUDA. Each time includes all allocations and copies.
#include "perf/loops.h"
#include "perf/command_line.h"
#include "perf/timing.h"

#include <gpuc/gpuc.hpp>

#include <cmath>
#include <cstdio>
#include <numbers>
#include <string>

namespace perf {
namespace {

using namespace std::chrono_literals;

struct Contender {
  std::string name;
  Solvers solvers;
};

void report(const std::string &name, const std::vector<Batch> &batches, bool times) {
  if (!times) {
    std::printf("%s: right\n", name.c_str());
    return;
  }
  const std::vector<Timing> timings = timeInTurns(batches, 0ms);
  std::printf("%-28s", name.c_str());
  for (const Timing &timing : timings)
    std::printf(" %9.2f %6.1f%%", 1e3 * timing.seconds, 100 * timing.spread);
  for (std::size_t k = 1; k < timings.size(); ++k) {
    const double ratio = timings[0].seconds / timings[k].seconds;
    const double target = k == 1 ? 1.05 : 1.0;
    std::printf("  %5.3f <= %.2f %-6s", ratio, target, ratio <= target ? "met" : "MISSED");
  }
  std::printf("\n");
}

/// The plate's lowest mode, which each step multiplies by a known factor.
void measureHeat(const std::vector<Contender> &contenders, int side, bool times) {
  const double angle = std::numbers::pi / (side - 1);
  Vector mode(static_cast<std::size_t>(side) * side);
  for (int j = 1; j < side - 1; ++j)
    for (int i = 1; i < side - 1; ++i)
      mode[j * side + i] = std::sin(j * angle) * std::sin(i * angle);
  const double decay = std::pow(1 - 4 * heatRate * (1 - std::cos(angle)), heatSteps);

  Vector u, next;
  std::vector<Batch> batches;
  for (const Contender &contender : contenders) {
    u = next = mode;
    contender.solvers.heat(side, u, next);
    for (std::size_t at = 0; at < u.size(); ++at)
      if (!(std::abs(u[at] - decay * mode[at]) <= 1e-10 * decay))
        throw std::runtime_error(contender.name + " heat is wrong at " + std::to_string(at));
    batches.emplace_back([&](int calls) {
      for (int call = 0; call < calls; ++call) {
        contender.solvers.heat(side, u, next);
        useResults();
      }
    });
  }
  report("heat, " + std::to_string(side) + "^2", batches, times);
}

/// The Laplacian on a cube, with seven points.
Matrix makeMatrix(int edge) {
  Matrix a{{0}, {}, {}};
  for (int row = 0; row < edge * edge * edge; ++row) {
    for (const int step : {-edge * edge, -edge, -1, 0, 1, edge, edge * edge}) {
      const int place = step == 0 ? 0 : row / std::abs(step) % edge + (step < 0 ? -1 : 1);
      if (place >= 0 && place < edge) {
        a.column.push_back(row + step);
        a.value.push_back(step == 0 ? 6 : -1);
      }
    }
    a.rowStart.push_back(static_cast<int>(a.column.size()));
  }
  return a;
}

double relativeResidual(const Matrix &a, const Vector &b, const Vector &x) {
  double misfit = 0, whole = 0;
  for (std::size_t row = 0; row < b.size(); ++row) {
    double rest = b[row];
    for (int k = a.rowStart[row]; k < a.rowStart[row + 1]; ++k)
      rest -= a.value[k] * x[a.column[k]];
    misfit += rest * rest;
    whole += b[row] * b[row];
  }
  return std::sqrt(misfit / whole);
}

void measureConjugateGradients(const std::vector<Contender> &contenders, int edge, bool times) {
  const Matrix a = makeMatrix(edge);
  Vector b(a.rowStart.size() - 1), x;
  for (std::size_t row = 0; row < b.size(); ++row)
    b[row] = 1 + std::sin(row);

  int iterations = 0;
  std::vector<Batch> batches;
  for (const Contender &contender : contenders) {
    x.assign(b.size(), NAN);
    iterations = contender.solvers.conjugateGradients(a, b, x);
    if (!(relativeResidual(a, b, x) <= 2 * tolerance))
      throw std::runtime_error(contender.name + " conjugate gradients miss the solution");
    batches.emplace_back([&](int calls) {
      for (int call = 0; call < calls; ++call) {
        contender.solvers.conjugateGradients(a, b, x);
        useResults();
      }
    });
  }
  report("CG, " + std::to_string(edge) + "^3, " + std::to_string(iterations) + " iterations",
         batches, times);
}

void measure(bool times) {
  const std::string device = gpuc::device_name();
  std::printf("device: %s\n", device.c_str());
  std::vector<Contender> contenders{{"automatic", automaticSolvers()},
                                    {"resident", residentSolvers()}};
  if constexpr (PERF_HAS_CUDA)
    if (device.starts_with("cuda:"))
      contenders.push_back({"CUDA", cudaSolvers(std::stoi(device.substr(5)))});
  if (times) {
    std::printf("%-28s", "milliseconds");
    for (const Contender &contender : contenders)
      std::printf(" %9s %7s", contender.name.c_str(), "spread");
    for (std::size_t k = 1; k < contenders.size(); ++k)
      std::printf("  over %-15s", contenders[k].name.c_str());
    std::printf("\n");
  }
  const bool isLarge = times && !device.starts_with("cpu");
  for (const int side : isLarge ? std::vector{512, 2048} : std::vector{times ? 128 : 67})
    measureHeat(contenders, side, times);
  for (const int edge : isLarge ? std::vector{48, 100} : std::vector{times ? 32 : 11})
    measureConjugateGradients(contenders, edge, times);
}

} // namespace
} // namespace perf

int main(int argc, char **argv) { return perf::checkOrTime(argc, argv, perf::measure); }
