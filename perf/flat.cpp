// What a flat space costs: kernels that take `k / n` and `k % n`, beside the same kernels over
// grids.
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

constexpr int halo = 2;

/// All values are small integers, so that every answer is exact in any order.
struct Fields {
  explicit Fields(std::size_t size) : a(size), b(size), c(size), d(size) {
    for (std::size_t k = 0; k < size; ++k) {
      a[k] = static_cast<double>(k % 7);
      b[k] = static_cast<double>(k % 5);
      c[k] = static_cast<double>(k % 3);
      d[k] = static_cast<double>(k % 11);
    }
  }

  bool operator==(const Fields &) const = default;

  std::vector<double> a, b, c, d;
};

enum class Form : std::uint8_t { Flat, Grid };

/// These two run `cell` on the inside of a box, and return the sum of its values if it has any.
template <class Index, class Cell> double overSquare(Form form, Index n, Cell cell) {
  const auto flat = [=](Index k) { return cell(k / n + halo, k % n + halo); };
  const gpuc::grid inside{gpuc::range{halo, n + halo}, gpuc::range{halo, n + halo}};
  if constexpr (std::is_void_v<decltype(flat(0))>) {
    if (form == Form::Flat)
      gpuc::parallel_for(n * n, flat);
    else
      gpuc::parallel_for(inside, cell);
    return 0;
  } else {
    return form == Form::Flat ? gpuc::reduce(n * n, 0.0, std::plus<>{}, flat)
                              : gpuc::reduce(inside, 0.0, std::plus<>{}, cell);
  }
}

template <class Index> double copy(Form form, Fields &f, int side) {
  const Index pitch = side + 2 * halo;
  return overSquare<Index>(
      form, side, [&f, pitch](Index j, Index i) { f.a[j * pitch + i] = f.b[j * pitch + i]; });
}

template <class Index> double stencil(Form form, Fields &f, int side) {
  const Index pitch = side + 2 * halo;
  return overSquare<Index>(form, side, [&f, pitch](Index j, Index i) {
    const Index at = j * pitch + i;
    f.a[at] = f.b[at - pitch] + f.b[at - 1] - 4 * f.b[at] + f.b[at + 1] + f.b[at + pitch];
  });
}

template <class Index> double updateAndSum(Form form, Fields &f, int side) {
  const Index pitch = side + 2 * halo;
  return overSquare<Index>(form, side, [&f, pitch](Index j, Index i) {
    const Index at = j * pitch + i;
    f.a[at] += f.b[at];
    f.c[at] -= f.d[at];
    return f.c[at] * f.c[at];
  });
}

double stencilAndSum(Form form, Fields &f, int side) {
  const int pitch = side + 2 * halo;
  return overSquare(form, side, [&f, pitch](int j, int i) {
    const int at = j * pitch + i;
    f.a[at] = (1 + f.c[at + 1] + f.c[at] + f.d[at + pitch] + f.d[at]) * f.b[at] -
              (f.c[at + 1] * f.b[at + 1] + f.c[at] * f.b[at - 1]) -
              (f.d[at + pitch] * f.b[at + pitch] + f.d[at] * f.b[at - pitch]);
    return f.a[at] * f.b[at];
  });
}

double dot(Form form, Fields &f, int side) {
  const int pitch = side + 2 * halo;
  return overSquare(form, side,
                    [&f, pitch](int j, int i) { return f.a[j * pitch + i] * f.b[j * pitch + i]; });
}

double stencilInCube(Form form, Fields &f, int n) {
  const int pitch = n + 2 * halo, plane = pitch * pitch;
  const auto cell = [&](int z, int j, int i) {
    const int at = (z + halo) * plane + (j + halo) * pitch + i + halo;
    f.a[at] = f.b[at - plane] + f.b[at - pitch] + f.b[at - 1] - 6 * f.b[at] + f.b[at + 1] +
              f.b[at + pitch] + f.b[at + plane];
  };
  if (form == Form::Flat)
    gpuc::parallel_for(n * n * n, [&](int k) { cell(k / (n * n), k / n % n, k % n); });
  else
    gpuc::parallel_for(gpuc::grid{n, n, n}, cell);
  return 0;
}

double product(Form form, Fields &f, int n) {
  const auto cell = [&](int j, int i) {
    double sum = 0;
    for (int k = 0; k < n; ++k)
      sum += f.b[j * n + k] * f.c[k * n + i];
    f.a[j * n + i] = sum;
  };
  if (form == Form::Flat)
    gpuc::parallel_for(n * n, [&](int k) { cell(k / n, k % n); });
  else
    gpuc::parallel_for(gpuc::grid{n, n}, cell);
  return 0;
}

/// The rows are too short to be of any use.
double shortRows(Form form, Fields &f, int side) {
  const int n = side > 0 ? 3 : 1, rows = side * side / 4;
  const auto cell = [&](int j, int i) { f.a[j * (n + 1) + i] = f.b[j * (n + 1) + i]; };
  if (form == Form::Flat)
    gpuc::parallel_for(rows * n, [&](int k) { cell(k / n, k % n); });
  else
    gpuc::parallel_for(gpuc::grid{rows, n}, cell);
  return 0;
}

struct Sizes {
  int side;
  int edge;
  int order;
};

void measure(const char *name, double (*run)(Form, Fields &, int), int size, const Fields &start,
             bool times) {
  Fields fields = start, twin = start;
  if (run(Form::Flat, fields, size) != run(Form::Grid, twin, size) || fields != twin)
    throw std::runtime_error(std::string(name) + " differs between its two forms");
  if (!times) {
    std::printf("%s: right\n", name);
    return;
  }
  const gpuc::resident keep{fields.a, fields.b, fields.c, fields.d};
  std::vector<Batch> batches;
  for (const Form form : {Form::Flat, Form::Grid})
    batches.push_back(batchOf([&, form] { run(form, fields, size); }, [] { gpuc::synchronize(); }));
  const std::vector<Timing> timings = timeInTurns(batches, Effort{.rounds = 9, .batch = 10ms});
  std::printf("%-26s", name);
  for (const Timing &timing : timings)
    std::printf(" %9.1f %6.1f%%", 1e6 * timing.seconds, 100 * timing.spread);
  std::printf(" %7.2f\n", timings[0].seconds / timings[1].seconds);
}

void measureAll(bool times) {
  std::printf("device: %s\n", gpuc::device_name().c_str());
  const bool isGpu = !gpuc::device_name().starts_with("cpu");
  const auto [side, edge, order] = !times  ? Sizes{67, 13, 37}
                                   : isGpu ? Sizes{4000, 248, 2000}
                                           : Sizes{500, 58, 200};
  const Fields start(static_cast<std::size_t>(side + 2 * halo) * (side + 2 * halo));
  if (times)
    std::printf("%-26s %9s %7s %9s %7s %7s\n", "microseconds", "flat", "spread", "grid", "spread",
                "ratio");
  measure("copy", copy<int>, side, start, times);
  measure("stencil", stencil<int>, side, start, times);
  measure("stencil, unsigned", stencil<unsigned>, side, start, times);
  measure("stencil, size_t", stencil<std::size_t>, side, start, times);
  measure("stencil in a cube", stencilInCube, edge, start, times);
  measure("matrix product", product, order, start, times);
  measure("copy, rows of 3", shortRows, side, start, times);
  measure("dot product", dot, side, start, times);
  measure("update and sum", updateAndSum<int>, side, start, times);
  measure("update and sum, size_t", updateAndSum<std::size_t>, side, start, times);
  measure("stencil and sum", stencilAndSum, side, start, times);
}

} // namespace
} // namespace perf

int main(int argc, char **argv) { return perf::checkOrTime(argc, argv, perf::measureAll); }
