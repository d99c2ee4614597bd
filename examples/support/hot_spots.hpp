// The problem that the heat examples solve: three hot spots on a unit square.
#pragma once

#include <array>
#include <cmath>
#include <cstdio>
#include <string>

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

inline void printResults(int points, int steps, double heat, double peak, double error,
                         const std::string &picture) {
  std::printf("plate: %d x %d points, %d steps\n", points, points, steps);
  std::printf("total heat: %.9e\n", heat);
  std::printf("peak temperature: %.9e\n", peak);
  std::printf("largest error: %.2e\n", error);
  std::printf("picture: %s\n", picture.c_str());
}

} // namespace hot_spots
