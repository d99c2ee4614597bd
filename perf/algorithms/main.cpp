// Times gpuc's algorithms beside CUB's on an NVIDIA GPU, or beside libstdc++'s on the CPU. The two
// results must have the same bytes.
//
//     algorithms [LOG2_ELEMENTS [CASE...]]
#include "perf/algorithms/cases.h"
#include "perf/awake.h"
#include "perf/command_line.h"

#include <gpuc/gpuc.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <string>
#include <thread>

namespace perf {
namespace {

constexpr std::pair<const char *, Case> cases[] = {{"reduce", Case::Reduce},
                                                   {"scan", Case::Scan},
                                                   {"scan-float", Case::ScanFloat},
                                                   {"scan-double", Case::ScanDouble},
                                                   {"copy-if", Case::CopyIf},
                                                   {"indices", Case::Indices},
                                                   {"sort", Case::Sort},
                                                   {"sort-float", Case::SortFloat},
                                                   {"sort-64", Case::SortWide},
                                                   {"sort-pairs", Case::SortPairs},
                                                   {"sort-compared", Case::SortCompared}};

double secondsForEach(const Contender &contender, int calls) {
  if (contender.restore)
    contender.restore();
  contender.wait();
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call)
    contender.run();
  contender.wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

/// The median times, in turns. A sort needs its input back, so each of its calls is timed alone.
std::array<double, 2> race(const std::array<Contender, 2> &both, bool onCpu) {
  const bool sorts = both[0].restore != nullptr;
  const std::size_t rounds = !onCpu ? 15 : sorts ? 3 : 7;
  const int calls = sorts ? 1 : onCpu ? 3 : 20;
  std::array<std::vector<double>, 2> samples;
  for (std::size_t turn = 0; turn < 2 * rounds; ++turn) {
    // The other's threads stop spinning.
    if (onCpu)
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    samples[turn % 2].push_back(secondsForEach(both[turn % 2], calls));
  }
  for (std::vector<double> &each : samples)
    std::ranges::sort(each);
  return {samples[0][rounds / 2], samples[1][rounds / 2]};
}

Contender baselineFor([[maybe_unused]] Case which, [[maybe_unused]] std::size_t n,
                      [[maybe_unused]] const std::string &device) {
#if PERF_HAS_CUDA
  if (device.starts_with("cuda")) {
    keepCardAwake(gpuc::current_device());
    return makeCub(which, n);
  }
#endif
#if PERF_HAS_TBB
  if (device.starts_with("cpu"))
    return makeTbb(which, n);
#endif
  return {};
}

void measure(const char *name, Case which, std::size_t n, const std::string &device) {
  const std::array both{makeGpuc(which, n), baselineFor(which, n, device)};
  secondsForEach(both[0], 1);
  if (!both[1].run) {
    std::printf("%-14s %10.1f\n", name, 1e6 * secondsForEach(both[0], 1));
    return;
  }
  secondsForEach(both[1], 1);
  std::array<double, 2> seconds{};
  if (device.starts_with("cpu"))
    seconds = race(both, true);
#if PERF_HAS_CUDA
  else
    withCardAlone([&] { seconds = race(both, false); });
#endif
  const auto [own, other] = seconds;
  if (both[0].result() != both[1].result())
    throw std::runtime_error(std::string(name) + ": gpuc's result differs from the baseline's");
  std::printf("%-14s %10.1f %10.1f %7.2f\n", name, 1e6 * own, 1e6 * other, other / own);
}

/// Times the cases that are named, or all if none is.
void run(int power, const std::vector<std::string> &names) {
  const std::string device = gpuc::device_name();
  std::printf("device: %s; 2^%d elements; microseconds\n%-14s %10s %10s %7s\n", device.c_str(),
              power, "", "gpuc", device.starts_with("cpu") ? "TBB" : "CUB", "speed");
  for (const auto &[name, which] : cases)
    if (names.empty() || std::ranges::count(names, name) != 0)
      measure(name, which, std::size_t{1} << power, device);
}

} // namespace
} // namespace perf

int main(int argc, char **argv) {
  int power = 26;
  std::vector<std::string> known, chosen;
  for (const auto &[name, which] : perf::cases)
    known.emplace_back(name);
  perf::CommandLine line;
  line.addNumber("LOG2_ELEMENTS", power, {0, 30}, "The input's length, as a power of two");
  line.addChoices("CASE", chosen, known, "Time only these");
  return line.run(argc, argv, [&] { perf::run(power, chosen); });
}
