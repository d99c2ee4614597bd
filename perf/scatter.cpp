// What verification costs: a scatter through an index list, beside its `assume_disjoint` twin.
#include "perf/command_line.h"
#include "perf/timing.h"

#include <gpuc/gpuc.hpp>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>
#include <string>

namespace perf {
namespace {

using namespace std::chrono_literals;

constexpr double mostRepeatedRatio = 1.05, mostFirstRatio = 4;

/// So many lists each have a first launch.
constexpr int firstLaunches = 7;

using List = std::vector<int>;

struct Arrays {
  std::vector<double> x, y;

  explicit Arrays(int n) : x(n), y(n) { std::iota(x.begin(), x.end(), 1.0); }
};

void scatter(Arrays &arrays, const List &list) {
  gpuc::parallel_for(list.size(), [&](int i) { arrays.y[list[i]] = arrays.x[i]; });
}

void scatterUnverified(Arrays &arrays, const List &list) {
  const auto y = gpuc::assume_disjoint(arrays.y);
  gpuc::parallel_for(list.size(), [&](int i) { y[list[i]] = arrays.x[i]; });
}

using Scatter = void (*)(Arrays &, const List &);

List makeList(int n, bool isRandom) {
  List list(n);
  std::iota(list.begin(), list.end(), 0);
  if (isRandom)
    std::ranges::shuffle(list, std::minstd_rand(1)); // NOLINT(bugprone-random-generator-seed)
  return list;
}

void expectAnswer(Scatter run, Arrays &arrays, const List &list) {
  std::ranges::fill(arrays.y, 0);
  run(arrays, list);
  for (std::size_t i = 0; i < list.size(); ++i)
    if (arrays.y[list[i]] != arrays.x[i])
      throw std::runtime_error("the scatter is wrong for item " + std::to_string(i));
}

void expectRace(Arrays &arrays, const List &list, const std::string &duplicate) {
  std::ranges::fill(arrays.y, 0);
  try {
    scatter(arrays, list);
    gpuc::synchronize();
  } catch (const gpuc::error &error) {
    if (std::string(error.what()).find("data race") == std::string::npos)
      throw;
    if (std::ranges::any_of(arrays.y, [](double value) { return value != 0; }))
      throw std::runtime_error("the results change before gpuc finds " + duplicate);
    return;
  }
  throw std::runtime_error("gpuc misses " + duplicate);
}

/// Each change follows a launch that has passed. The list's ends may share their pages with other
/// data, so they are tried as well as its middle.
void checkAnswersAndDuplicates(Arrays &arrays, List &list) {
  expectAnswer(scatterUnverified, arrays, list);
  expectAnswer(scatter, arrays, list);
  const int n = static_cast<int>(list.size()), duplicate = list[n / 3];
  for (const int at : {0, n / 2, n - 1}) {
    const int original = list[at];
    const std::string where = " has put at " + std::to_string(at);
    list[at] = duplicate;
    expectRace(arrays, list, "a duplicate that the host" + where);
    list[at] = original;
    expectAnswer(scatter, arrays, list);

    const auto setInKernel = [&](int value) {
      gpuc::parallel_for(1, [&](int) { list[at] = value; });
    };
    setInKernel(duplicate);
    expectRace(arrays, list, "a duplicate that a kernel" + where);
    setInKernel(original);
    expectAnswer(scatter, arrays, list);
  }
}

Batch repeated(Scatter run, Arrays &arrays, const List &list) {
  return batchOf([run, &arrays, &list] { run(arrays, list); }, [] { gpuc::synchronize(); });
}

void printRow(const std::string &name, const std::vector<Timing> &timings, double target) {
  std::printf("%-30s", name.c_str());
  for (const Timing &timing : timings)
    std::printf(" %9.1f %6.1f%%", 1e6 * timing.seconds, 100 * timing.spread);
  const double ratio = timings[0].seconds / timings[1].seconds;
  std::printf(" %7.3f  <= %.2f %s\n", ratio, target, ratio <= target ? "met" : "MISSED");
}

void measure(const std::string &name, Arrays &arrays, const List &list) {
  const std::vector<List> copies(firstLaunches, list);
  const gpuc::resident keep{arrays, list, copies};
  // The twin takes each copy to the device, and leaves no verdict on it.
  for (const List &copy : copies)
    scatterUnverified(arrays, copy);

  const Batch twin = repeated(scatterUnverified, arrays, list);
  printRow(name + ", repeated", timeInTurns({repeated(scatter, arrays, list), twin}, 0ms),
           mostRepeatedRatio);

  std::size_t firsts = 0, twins = 0;
  const Batch first = [&](int) { repeated(scatter, arrays, copies.at(firsts++))(1); };
  // The twin's list is as far from the caches as the other's.
  const Batch single = [&](int) {
    repeated(scatterUnverified, arrays, copies[(twins++ + firstLaunches / 2) % firstLaunches])(1);
  };
  printRow(name + ", first", timeOnceEach({first, single}, firstLaunches), mostFirstRatio);
}

void run(bool times) {
  std::printf("device: %s\n", gpuc::device_name().c_str());
  if (times)
    std::printf("%-30s %9s %7s %9s %7s %7s  target\n", "microseconds", "verified", "spread", "twin",
                "spread", "ratio");
  for (const int n : times ? std::vector{1 << 20, 1 << 25} : std::vector{7, 10'007}) {
    for (const bool isRandom : {true, false}) {
      const std::string name = std::to_string(n) + (isRandom ? " random" : " in order");
      Arrays arrays(n);
      List list = makeList(n, isRandom);
      checkAnswersAndDuplicates(arrays, list);
      if (times)
        measure(name, arrays, list);
      else
        std::printf("%s: right\n", name.c_str());
    }
  }
  std::printf("every duplicate is found, after a change on the host and after one in a kernel\n");
}

} // namespace
} // namespace perf

int main(int argc, char **argv) { return perf::checkOrTime(argc, argv, perf::run); }
