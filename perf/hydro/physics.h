// The arithmetic for one cell or one face, which both solvers share: Euler's equations by the
// MUSCL-Hancock method, with the monotonised central limiter and the HLLC flux.
#pragma once

#include <cmath>

// Only the CUDA twin needs its functions marked.
#ifdef __CUDACC__
#define HYDRO_INLINE __host__ __device__ inline
#else
#define HYDRO_INLINE inline
#endif

namespace hydro {

inline constexpr double heatRatio = 1.4;
inline constexpr double courantNumber = 0.8;

/// A cell's *primitive* values are its density, velocity and pressure. Its *conserved* ones are its
/// density, momentum and total energy. Slopes and fluxes have the same four parts.
struct State {
  double density, x, y, heat;
};

struct Totals {
  double mass, energy;
};

HYDRO_INLINE State operator+(State a, State b) {
  return {a.density + b.density, a.x + b.x, a.y + b.y, a.heat + b.heat};
}
HYDRO_INLINE State operator-(State a, State b) {
  return {a.density - b.density, a.x - b.x, a.y - b.y, a.heat - b.heat};
}
HYDRO_INLINE State operator*(double factor, State a) {
  return {factor * a.density, factor * a.x, factor * a.y, factor * a.heat};
}
HYDRO_INLINE Totals operator+(Totals a, Totals b) { return {a.mass + b.mass, a.energy + b.energy}; }

/// What is written for x serves y between two of these.
HYDRO_INLINE State turned(State a) { return {a.density, a.y, a.x, a.heat}; }
HYDRO_INLINE State mirroredInX(State a) { return {a.density, -a.x, a.y, a.heat}; }
HYDRO_INLINE State mirroredInY(State a) { return {a.density, a.x, -a.y, a.heat}; }

HYDRO_INLINE State conservedOf(State w) {
  const double kinetic = 0.5 * w.density * (w.x * w.x + w.y * w.y);
  return {w.density, w.density * w.x, w.density * w.y, w.heat * (1 / (heatRatio - 1)) + kinetic};
}

HYDRO_INLINE State primitiveOf(State q) {
  const double volume = 1 / q.density;
  const double kinetic = 0.5 * volume * (q.x * q.x + q.y * q.y);
  return {q.density, q.x * volume, q.y * volume, (heatRatio - 1) * (q.heat - kinetic)};
}

HYDRO_INLINE double soundSpeed(State w) { return std::sqrt(heatRatio * w.heat / w.density); }

/// How many cells a signal crosses in a unit of time.
HYDRO_INLINE double signalRate(State w, int nx, int ny) {
  const double sound = soundSpeed(w);
  return (std::fabs(w.x) + sound) * nx + (std::fabs(w.y) + sound) * ny;
}

HYDRO_INLINE double limited(double before, double after) {
  const double steepest = 2 * std::fmin(std::fabs(before), std::fabs(after));
  const double slope = std::fmin(steepest, 0.5 * std::fabs(before + after));
  return before * after > 0 ? std::copysign(slope, before) : 0;
}

/// The change across the middle one of three cells.
HYDRO_INLINE State slopeOf(State before, State middle, State after) {
  const State a = middle - before, b = after - middle;
  return {limited(a.density, b.density), limited(a.x, b.x), limited(a.y, b.y),
          limited(a.heat, b.heat)};
}

/// How fast a slope along x makes the primitive values fall.
HYDRO_INLINE State drift(State w, State slope) {
  return {w.x * slope.density + w.density * slope.x, w.x * slope.x + slope.heat / w.density,
          w.x * slope.y, w.x * slope.heat + heatRatio * w.heat * slope.x};
}

/// The primitive values half a step later. The ratios are those of the step to a cell's sides.
HYDRO_INLINE State halfStepOf(State w, State slopeX, State slopeY, double ratioX, double ratioY) {
  return w - 0.5 * ratioX * drift(w, slopeX) -
         0.5 * ratioY * turned(drift(turned(w), turned(slopeY)));
}

/// What flows along x through a face with these primitive values on its sides.
HYDRO_INLINE State fluxBetween(State left, State right) {
  const double soundLeft = soundSpeed(left), soundRight = soundSpeed(right);
  const double slowest = std::fmin(left.x - soundLeft, right.x - soundRight);
  const double fastest = std::fmax(left.x + soundLeft, right.x + soundRight);
  const double sweptLeft = left.density * (slowest - left.x);
  const double sweptRight = right.density * (fastest - right.x);
  const double contact = (right.heat - left.heat + sweptLeft * left.x - sweptRight * right.x) /
                         (sweptLeft - sweptRight);

  const bool isLeft = contact >= 0;
  const State w = isLeft ? left : right;
  const double wave = isLeft ? slowest : fastest;
  const State q = conservedOf(w);
  const State flux{q.x, q.x * w.x + w.heat, q.y * w.x, (q.heat + w.heat) * w.x};
  if (isLeft == (wave >= 0))
    return flux;
  const double starPressure = w.heat + (isLeft ? sweptLeft : sweptRight) * (contact - w.x);
  const State push{0, starPressure, 0, starPressure * contact};
  return 1 / (wave - contact) * (contact * (wave * q - flux) + wave * push);
}

} // namespace hydro
