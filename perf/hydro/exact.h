// Flows whose primitive values are known at every place and time.
#pragma once

#include "perf/hydro/physics.h"

namespace hydro {

/// Sod's shock tube along x, until a wave reaches a wall, shortly after time 0.28.
State sodTube(double x, double time);

inline constexpr double waveAmplitude = 1e-6;
/// The square's lowest standing sound wave that varies along both x and y.
State standingWave(double x, double y, double time);

} // namespace hydro
