// Three hot spots spread over a square plate whose edges are kept cold.
//
//     gpuc -O2 heat.cpp -lpng -o heat && ./heat [PICTURE.png [POINTS]]

#include "support/command_line.hpp"
#include "support/hot_spots.hpp"
#include "support/png.hpp"

#include <gpuc/gpuc.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>
#include <vector>

namespace {

using hot_spots::endTime;
using hot_spots::exact;

hot_spots::Solution solve(int n) {
  const double h = 1.0 / (n + 1);
  const int steps = static_cast<int>(std::ceil(endTime / (0.2 * h * h)));
  const double rate = endTime / steps / (h * h);

  // Points 1 to n are inside the plate; 0 and n + 1 are its edges.
  const gpuc::range inside{1, n + 1};
  const gpuc::grid plate{inside, inside};
  std::vector<double> first((n + 2) * (n + 2)), second(first.size());
  gpuc::view u(first, n + 2, n + 2), next(second, n + 2, n + 2);

  gpuc::parallel_for(plate, [&](int j, int i) { u(j, i) = exact(i * h, j * h, 0); });
  for (int step = 0; step < steps; ++step) {
    gpuc::parallel_for(plate, [&](int j, int i) {
      const double around = u(j - 1, i) + u(j + 1, i) + u(j, i - 1) + u(j, i + 1);
      next(j, i) = u(j, i) + rate * (around - 4 * u(j, i));
    });
    std::swap(u, next);
  }

  const auto larger = [](double a, double b) { return std::max(a, b); };
  const double heat =
      gpuc::reduce(plate, 0.0, std::plus<>{}, [&](int j, int i) { return u(j, i) * h * h; });
  const double peak = gpuc::reduce(plate, 0.0, larger, [&](int j, int i) { return u(j, i); });
  const double error = gpuc::reduce(plate, 0.0, larger, [&](int j, int i) {
    return std::abs(u(j, i) - exact(i * h, j * h, endTime));
  });

  // Only the pixels come back, when the host reads them.
  std::vector<std::uint8_t> pixels(n * n);
  gpuc::parallel_for(gpuc::grid{n, n}, [&](int j, int i) {
    pixels[j * n + i] = static_cast<std::uint8_t>(std::round(255 * u(j + 1, i + 1) / peak));
  });
  return {steps, heat, peak, error, std::move(pixels)};
}

void simulate(const CommandLine &arguments) {
  const std::string path = arguments.text(0, "heat.png");
  const int n = arguments.count(1, 512, 16384);
  const hot_spots::Solution solution = solve(n);
  png::write(path, solution.pixels, n);

  std::printf("device: %s\n", gpuc::device_name().c_str());
  hot_spots::printResults(n, solution, path);
}

} // namespace

int main(int argc, char **argv) {
  return CommandLine::run(argc, argv, {"heat [PICTURE.png [POINTS]]", 0, 2}, simulate);
}
