// Kernels with long loops, beside plain CUDA and beside the best of several experts.
#include "perf/command_line.h"
#include "perf/experts/sides.h"
#include "perf/timing.h"

#include <gpuc/gpuc.hpp>

#include <algorithm>
#include <array>
#include <cstdio>

namespace perf::experts {
namespace {

struct Problem {
  const char *name;
  Kind kind;
  /// Each has the rows, the columns and the depth. No block divides the small ones.
  std::array<int, 3> large, small;
};

constexpr Problem problems[] = {
    {"GEMV, 8192 x 8192", Kind::Gemv, {8192, 8192}, {45, 2301}},
    {"GEMV, 2^20 x 64", Kind::Gemv, {1 << 20, 64}, {4500, 37}},
    {"ATAX, 8000 x 8000", Kind::Atax, {8000, 8000}, {175, 175}},
    {"CSR, 27 a row", Kind::Sparse, {1 << 21, 1 << 21, 27}, {1331, 1331, 27}},
    {"CSR, 4 to 20,000", Kind::Sparse, {1 << 20, 1 << 20, 20'000}, {9001, 9001, 3000}},
    {"LTIMES", Kind::Ltimes, {16'000, 25, 64}, {135, 25, 61}},
    {"GEMM, 4096", Kind::Gemm, {4096, 4096, 4096}, {403, 395, 37}},
    {"n-body, 65,536", Kind::Nbody, {65'536}, {301}},
    {"softmax, 32768 x 1024", Kind::Softmax, {32'768, 1024}, {75, 301}},
    {"stiffness, 2^21", Kind::Element, {1 << 21}, {301}}};

/// All terms of a sum are of about one size, so the largest result sets the scale.
void compare(const Problem &problem, const Side &side, const std::vector<double> &expected) {
  const std::vector<double> found = side.answer();
  const double allowed =
      (problem.kind == Kind::Softmax ? 1e-5 : 1e-11) * std::ranges::max(expected);
  for (std::size_t k = 0; k < expected.size(); ++k)
    if (!(std::abs(found[k] - expected[k]) <= allowed))
      throw std::runtime_error(std::string(problem.name) + ", " + side.name + ": element " +
                               std::to_string(k) + " is " + std::to_string(found[k]) + ", not " +
                               std::to_string(expected[k]));
}

void time(const Problem &problem, const std::vector<Side> &sides) {
  std::vector<Batch> batches;
  batches.reserve(sides.size());
  for (const Side &side : sides)
    batches.push_back(batchOf(side));
  const std::vector<Timing> timings =
      timeInTurns(batches, {.rounds = 9, .batch = std::chrono::milliseconds(8), .fewestCalls = 2});
  const auto bestOf = [&](Role role) {
    double best = INFINITY;
    for (std::size_t k = 0; k < sides.size(); ++k)
      best = sides[k].role == role ? std::min(best, timings[k].seconds) : best;
    return best;
  };
  const double plain = bestOf(Role::Plain);
  const double best = std::min(plain, bestOf(Role::Expert));
  std::printf("%s\n", problem.name);
  for (std::size_t k = 0; k < sides.size(); ++k) {
    const auto [seconds, spread] = timings[k];
    std::printf("  %-20s %9.1f %6.1f%%", sides[k].name.c_str(), 1e6 * seconds, 100 * spread);
    if (sides[k].role < Role::Plain && std::isfinite(plain))
      std::printf(" %11.2f %13.2f", plain / seconds, best / seconds);
    std::printf("\n");
  }
}

void measure(bool times) {
  const std::string device = gpuc::device_name();
  const bool hasCuda = PERF_HAS_CUDA && device.starts_with("cuda:");
  const bool isSmall = !times || !hasCuda;
  std::printf("device: %s\n", device.c_str());
  if (times)
    std::printf("%32s %7s%s\n", "microseconds", "spread",
                hasCuda ? "  over plain  over the best" : "");
  for (const Problem &problem : problems) {
    const auto [rows, columns, depth] = isSmall ? problem.small : problem.large;
    const Inputs inputs = makeInputs(problem.kind, rows, columns, depth);
    std::vector<Side> sides = gpucSides(inputs);
    if constexpr (PERF_HAS_CUDA)
      if (hasCuda)
        std::ranges::move(cudaSides(inputs, std::stoi(device.substr(5))),
                          std::back_inserter(sides));
    const std::vector<double> expected =
        isSmall ? serialAnswer(inputs)
                : std::ranges::find(sides, Role::Plain, &Side::role)->answer();
    for (const Side &side : sides)
      compare(problem, side, expected);
    times ? time(problem, sides) : void(std::printf("%s: right\n", problem.name));
  }
}

} // namespace
} // namespace perf::experts

int main(int argc, char **argv) { return perf::checkOrTime(argc, argv, perf::experts::measure); }
