// The problem that the heat examples solve: three hot spots on a unit square.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace hot_spots {

struct Spot {
  double x, y, variance, temperature;
};

inline constexpr std::array<Spot, 3> spots{
    {{0.36, 0.38, 0.0020, 1.0}, {0.65, 0.42, 0.0012, 1.1}, {0.48, 0.65, 0.0016, 0.8}}};
inline constexpr double endTime = 0.0015;

/// The solution on an endless plate, which is also ours until the heat reaches an edge.
inline double exact(double x, double y, double time) {
  double sum = 0;
  for (const Spot &spot : spots) {
    const double variance = spot.variance + 2 * time;
    const double distance2 = (x - spot.x) * (x - spot.x) + (y - spot.y) * (y - spot.y);
    sum += spot.temperature * spot.variance / variance * std::exp(-distance2 / (2 * variance));
  }
  return sum;
}

/// What is left once the plate's arrays are gone. The picture is written only then, because gpuc
/// does not know libpng, and would bring the arrays back from the device before calling it.
struct Solution {
  int steps;
  double heat, peak, error;
  std::vector<std::uint8_t> pixels;
};

inline void printResults(int points, const Solution &solution, const std::string &picture) {
  std::printf("plate: %d x %d points, %d steps\n", points, points, solution.steps);
  std::printf("total heat: %.9e\n", solution.heat);
  std::printf("peak temperature: %.9e\n", solution.peak);
  std::printf("largest error: %.2e\n", solution.error);
  std::printf("picture: %s\n", picture.c_str());
}

} // namespace hot_spots
