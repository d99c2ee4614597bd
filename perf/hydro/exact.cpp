#include "perf/hydro/exact.h"

#include <numbers>

namespace hydro {
namespace {

constexpr State left{1, 0, 0, 1}, right{0.125, 0, 0, 0.1};
constexpr double compression = (heatRatio - 1) / (heatRatio + 1);

/// The speed that the gas on the left gains as it expands to this pressure.
double speedBehindFan(double pressure) {
  const double cooling = std::pow(pressure / left.heat, (heatRatio - 1) / (2 * heatRatio));
  return 2 * soundSpeed(left) / (heatRatio - 1) * (1 - cooling);
}

/// That of the gas on the right, when a shock has raised it to this pressure.
double speedBehindShock(double pressure) {
  return (pressure - right.heat) *
         std::sqrt((1 - compression) / right.density / (pressure + compression * right.heat));
}

/// Between the two waves, both speeds are the same.
double middlePressure() {
  double low = right.heat, high = left.heat;
  for (int halvings = 0; halvings < 60; ++halvings) {
    const double middle = (low + high) / 2;
    (speedBehindFan(middle) > speedBehindShock(middle) ? low : high) = middle;
  }
  return low;
}

} // namespace

State sodTube(double x, double time) {
  if (time == 0)
    return x < 0.5 ? left : right;
  static const double pressure = middlePressure();
  const double speed = speedBehindShock(pressure);
  const double ray = (x - 0.5) / time;
  if (ray > speed) {
    const double density = right.density * (pressure + compression * right.heat) /
                           (compression * pressure + right.heat);
    const double shock = speed * density / (density - right.density);
    return ray > shock ? right : State{density, speed, 0, pressure};
  }
  const double sound = soundSpeed(left);
  const double own = std::fmin(std::fmax((1 - compression) * (sound + ray), 0), speed);
  const double density =
      left.density * std::pow(1 - (heatRatio - 1) / 2 * own / sound, 2 / (heatRatio - 1));
  return {density, own, 0, left.heat * std::pow(density / left.density, heatRatio)};
}

/// The gas at rest has a density of 1 and a speed of sound of 1.
State standingWave(double x, double y, double time) {
  using std::numbers::pi, std::numbers::sqrt2;
  const double phase = sqrt2 * pi * time;
  const double excess = waveAmplitude * std::cos(pi * x) * std::cos(pi * y) * std::cos(phase);
  const double swing = waveAmplitude / sqrt2 * std::sin(phase);
  return {1 + excess, swing * std::sin(pi * x) * std::cos(pi * y),
          swing * std::cos(pi * x) * std::sin(pi * y), 1 / heatRatio + excess};
}

} // namespace hydro
