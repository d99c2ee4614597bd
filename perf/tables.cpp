// What a table of rows costs: Jacobi steps through `a[j][i]`, beside the same in one array.
#include "perf/command_line.h"
#include "perf/timing.h"

#include <gpuc/gpuc.hpp>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

namespace perf {
namespace {

using namespace std::chrono_literals;
using Doubles = std::vector<double>;

struct OneArray {
  explicit OneArray(int side) : n(side), cells(static_cast<std::size_t>(side) * side) {}
  double *operator[](int j) { return cells.data() + static_cast<std::ptrdiff_t>(j) * n; }
  Doubles &storage() { return cells; }

  int n;
  Doubles cells;
};

struct RowsOfPool {
  explicit RowsOfPool(int side) : pool(side), rows(side) {
    for (int j = 0; j < side; ++j)
      rows[j] = pool[j];
  }
  double *operator[](int j) { return rows[j]; }
  Doubles &storage() { return pool.cells; }

  OneArray pool;
  std::vector<double *> rows;
};

struct Vectors {
  explicit Vectors(int side) : rows(side, Doubles(side)) {}
  Doubles &operator[](int j) { return rows[j]; }
  std::vector<Doubles> &storage() { return rows; }

  std::vector<Doubles> rows;
};

template <class Field> class Plate {
public:
  explicit Plate(int side) : n(side), from(side), to(side) {
    for (int j = 0; j < n; ++j)
      for (int i = 0; i < n; ++i)
        from[j][i] = to[j][i] = 1 + (j * j + 3 * i) % 7;
  }

  void step() {
    const gpuc::range inside{1, n - 1};
    gpuc::parallel_for(gpuc::grid{inside, inside}, [&](int j, int i) {
      to[j][i] = (from[j - 1][i] + from[j][i - 1] + from[j][i + 1] + from[j + 1][i]) / 4;
    });
    std::swap(from, to);
  }

  gpuc::resident keep() { return gpuc::resident{from.storage(), to.storage()}; }
  static void wait() { gpuc::synchronize(); }

  Doubles afterSteps(int steps) {
    while (steps-- > 0)
      step();
    Doubles all;
    for (int j = 0; j < n; ++j)
      all.insert(all.end(), &from[j][0], &from[j][0] + n);
    return all;
  }

private:
  int n;
  Field from, to;
};

template <class Field> void measure(const std::string &name, int side, bool times) {
  Plate<Field> table(side);
  Plate<OneArray> twin(side);
  if (table.afterSteps(5) != twin.afterSteps(5))
    throw std::runtime_error(name + " gives another answer than one array");
  if (!times) {
    std::printf("%s: right\n", name.c_str());
    return;
  }
  const gpuc::resident rows = table.keep(), cells = twin.keep();
  const std::vector<Timing> timings =
      timeInTurns({batchOf(table), batchOf(twin)}, Effort{.rounds = 9, .batch = 10ms});
  std::printf("%-20s %5d", name.c_str(), side);
  for (const Timing &timing : timings)
    std::printf(" %9.1f %6.1f%%", 1e6 * timing.seconds, 100 * timing.spread);
  std::printf(" %7.2f\n", timings[1].seconds / timings[0].seconds);
}

void measureAll(bool times) {
  std::printf("device: %s\n", gpuc::device_name().c_str());
  if (times)
    std::printf("%-20s %5s %9s %7s %9s %7s %7s\n", "microseconds", "side", "table", "spread",
                "array", "spread", "speed");
  for (const int side : times ? std::vector{100, 1000, 4000} : std::vector{37}) {
    measure<RowsOfPool>("rows of one pool", side, times);
    measure<Vectors>("vector of vectors", side, times);
  }
}

} // namespace
} // namespace perf

int main(int argc, char **argv) { return perf::checkOrTime(argc, argv, perf::measureAll); }
