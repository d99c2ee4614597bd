// The choice between the host and the device for a standard algorithm, beside both fixed choices;
// and what a very small call costs.
#include "perf/command_line.h"
#include "perf/timing.h"

#include <gpuc/gpuc.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <execution>
#include <numeric>
#include <stdexcept>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace perf {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Array = std::vector<double>;

constexpr double mostChoiceRatio = 2.5, mostSmallRatio = 1.5, mostSmallExtra = 0.3e-6;
constexpr std::array sizes{10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};
constexpr std::array callCounts{1, 3, 10, 20, 30, 100, 1000};
constexpr std::array policies{"always", "never", "auto", "auto"};
/// With the last, the compiler cannot see how many calls will come.
enum Policy : std::uint8_t { Always, Never, Automatic, Blind };

using Table = std::array<std::array<double, callCounts.size()>, sizes.size()>;

constexpr auto axpy = [](double x, double y) { return y + 0.5 * x; };

double timeRun(Policy policy, int size, int calls) {
  const Array x(size, 2);
  Array y(size, 1);
  const Clock::time_point start = Clock::now();
  if (policy == Blind)
    for (volatile int call = 0; call < calls; call = call + 1)
      std::transform(std::execution::par, x.begin(), x.end(), y.begin(), y.begin(), axpy);
  else
    for (int call = 0; call < calls; ++call)
      std::transform(std::execution::par, x.begin(), x.end(), y.begin(), y.begin(), axpy);
  useResults();
  const std::chrono::duration<double> time = Clock::now() - start;
  if (y.front() != 1 + calls || y.back() != 1 + calls) {
    std::fprintf(stderr, "offload: the result is wrong\n");
    std::exit(1);
  }
  return time.count();
}

/// The median leaves out what the driver does only once, such as its first small allocation.
double medianOfRuns(Policy policy, int size, int calls) {
  std::vector<double> times(size <= 1'000'000 ? 11 : size <= 10'000'000 ? 3 : 1);
  std::ranges::generate(times, [&] { return timeRun(policy, size, calls); });
  return perf::summarise(times).seconds;
}

/// A process reads its policy once, so each gets a child. Before the clock runs, the device is open
/// and all its copy threads have started.
bool fillTable(Policy policy, std::array<Table, policies.size()> &tables) {
  if (const pid_t child = fork(); child != 0) {
    int status = 0;
    return waitpid(child, &status, 0) == child && status == 0;
  }
  setenv("GPUC_OFFLOAD", policies[policy], 1);
  static_cast<void>(gpuc::device_name());
  timeRun(policy, 30'000'000, 20);
  for (std::size_t s = 0; s < sizes.size(); ++s) {
    for (std::size_t c = 0; c < callCounts.size(); ++c) {
      // The host only falls further behind, and would take minutes.
      const bool hasLost = policy == Never && c != 0 && tables[Never][s][c - 1] > 0.5 &&
                           tables[Never][s][c - 1] > tables[Always][s][c];
      tables[policy][s][c] = hasLost ? INFINITY : medianOfRuns(policy, sizes[s], callCounts[c]);
    }
  }
  std::exit(0);
}

bool compareChoices() {
  using Tables = std::array<Table, policies.size()>;
  Tables &tables = *static_cast<Tables *>(
      mmap(nullptr, sizeof(Tables), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  for (const Policy policy : {Always, Never, Automatic, Blind})
    if (!fillTable(policy, tables))
      return false;
  std::printf("%10s %6s %11s %11s %11s %7s %15s\n", "elements", "calls", "device, ms", "host, ms",
              "chosen, ms", "ratio", "length unknown");
  for (std::size_t s = 0; s < sizes.size(); ++s) {
    for (std::size_t c = 0; c < callCounts.size(); ++c) {
      const double device = tables[Always][s][c], host = tables[Never][s][c];
      const double best = std::min(device, host), ratio = tables[Automatic][s][c] / best;
      std::printf("%10d %6d %11.3f %11.3f %11.3f %7.2f %15.2f%s\n", sizes[s], callCounts[c],
                  1e3 * device, 1e3 * host, 1e3 * tables[Automatic][s][c], ratio,
                  tables[Blind][s][c] / best, ratio > mostChoiceRatio ? "  MISSED" : "");
    }
  }
  return true;
}

/// `call` takes a policy, or nothing for the serial algorithm.
template <class Call> void compareSmall(const char *name, Call call) {
  const auto batch = [call](auto... policy) {
    return [call, policy...](int calls) {
      for (int k = 0; k < calls; ++k) {
        call(policy...);
        asm volatile("" ::: "memory");
      }
    };
  };
  const std::vector<Timing> times = timeInTurns({batch(), batch(std::execution::par)}, 0ms);
  const double limit = mostSmallRatio * times[0].seconds + mostSmallExtra;
  std::printf("%-17s %11.3f %11.3f %11.3f%s\n", name, 1e6 * times[0].seconds,
              1e6 * times[1].seconds, 1e6 * limit, times[1].seconds > limit ? "  MISSED" : "");
}

void compareSmallCalls() {
  Array x(100, 1), y(100);
  double total = 0;
  std::printf("\n%-17s %11s %11s %11s\n", "100 elements", "serial, us", "par, us", "limit, us");
  compareSmall("transform", [&](auto... policy) {
    std::transform(policy..., x.begin(), x.end(), y.begin(), y.begin(), axpy);
  });
  compareSmall("for_each, sin", [&](auto... policy) {
    std::for_each(policy..., y.begin(), y.end(), [](double &each) { each = 1 + std::sin(each); });
  });
  compareSmall("reduce",
               [&](auto... policy) { total += std::reduce(policy..., x.begin(), x.end()); });
  compareSmall("inclusive_scan", [&](auto... policy) {
    std::inclusive_scan(policy..., x.begin(), x.end(), y.begin());
  });
  compareSmall("sort", [&](auto... policy) { std::sort(policy..., y.begin(), y.end()); });
}

} // namespace
} // namespace perf

int main(int argc, char **argv) {
  bool isOnlySmall = false;
  perf::CommandLine line;
  line.addFlag("--small", isOnlySmall, "Time only the very small calls");
  return line.run(argc, argv, [&] {
    if (!isOnlySmall && !perf::compareChoices())
      throw std::runtime_error("the choices of device could not all be timed");
    perf::compareSmallCalls();
  });
}
