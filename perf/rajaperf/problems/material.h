// The equation of state of a Lagrangian hydrodynamics code: short loops over many arrays.
#pragma once

#include "perf/rajaperf/problems/problem.h"

namespace perf::raja {

template <class S> struct Energy : Problem {
  static constexpr const char *name = "ENERGY";
  Index n;
  double density = 0.5, energyCut = 1e-7, leastEnergy = -4, viscosityCut = 1e-7;
  In<S> oldEnergy{}, volumeChange{}, work{}, oldPressure{}, halfPressure{}, pressure{};
  In<S> oldViscosity{}, linear{}, quadratic{}, halfCompression{}, volume{}, bulk{}, bulkSlope{};
  Out<S> energy{}, viscosity{};

  explicit Energy(Size size) : n(pick(size, 10'007, 1'000'000, 12'000'000)) {}

  template <class Visit> void arrays(Visit visit) {
    // Half of the zones are compressed, so that both sides of each branch run.
    visit(volumeChange, n, Role::In, Between{-1, 1});
    for (auto *array : {&oldEnergy, &work, &oldPressure, &halfPressure, &pressure, &oldViscosity,
                        &linear, &quadratic, &halfCompression, &volume, &bulk, &bulkSlope})
      visit(*array, n, Role::In, Between{0.5, 1.5});
    visit(energy, n, Role::Out, Between{0, 1});
    visit(viscosity, n, Role::Out, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * (6 + 9 + 7 + 3 + 13 + 9); }

  PERF_ITEM double shockViscosity(Index i, double v, double p) {
    const double square = (bulkSlope[i] * energy[i] + v * v * bulk[i] * p) / density;
    const double soundSpeed = square > 1e-37 ? std::sqrt(square) : 3e-19;
    return soundSpeed * linear[i] + quadratic[i];
  }

  [[nodiscard]] PERF_ITEM double limited(double e) const {
    const double cut = std::fabs(e) < energyCut ? 0 : e;
    return cut < leastEnergy ? leastEnergy : cut;
  }

  PERF_ITEM void predict(Index i) {
    energy[i] =
        oldEnergy[i] - 0.5 * volumeChange[i] * (oldPressure[i] + oldViscosity[i]) + 0.5 * work[i];
  }

  PERF_ITEM void halfViscosity(Index i) {
    viscosity[i] =
        volumeChange[i] > 0 ? 0 : shockViscosity(i, 1 / (1 + halfCompression[i]), halfPressure[i]);
  }

  PERF_ITEM void correct(Index i) {
    energy[i] += 0.5 * volumeChange[i] *
                 (3 * (oldPressure[i] + oldViscosity[i]) - 4 * (halfPressure[i] + viscosity[i]));
  }

  PERF_ITEM void addWork(Index i) { energy[i] = limited(energy[i] + 0.5 * work[i]); }

  PERF_ITEM void finish(Index i) {
    const double q = volumeChange[i] > 0 ? 0 : shockViscosity(i, volume[i], pressure[i]);
    const double stress = 7 * (oldPressure[i] + oldViscosity[i]) -
                          8 * (halfPressure[i] + viscosity[i]) + (pressure[i] + q);
    energy[i] = limited(energy[i] - stress * volumeChange[i] / 6);
  }

  PERF_ITEM void fullViscosity(Index i) {
    if (volumeChange[i] <= 0) {
      const double q = shockViscosity(i, volume[i], pressure[i]);
      viscosity[i] = std::fabs(q) < viscosityCut ? 0 : q;
    }
  }

  void launches() {
    S::each(Loop<&Energy::predict>{}, *this, n);
    S::each(Loop<&Energy::halfViscosity>{}, *this, n);
    S::each(Loop<&Energy::correct>{}, *this, n);
    S::each(Loop<&Energy::addWork>{}, *this, n);
    S::each(Loop<&Energy::finish>{}, *this, n);
    S::each(Loop<&Energy::fullViscosity>{}, *this, n);
  }
};

template <class S> struct Pressure : Problem {
  static constexpr const char *name = "PRESSURE";
  Index n;
  double stiffness = 2.0 / 3, pressureCut = 0.01, leastPressure = -0.5, greatestVolume = 1.4;
  In<S> compression{}, energy{}, volume{};
  Out<S> bulk{}, pressure{};

  explicit Pressure(Size size) : n(pick(size, 10'007, 1'000'000, 24'000'000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(compression, n, Role::In, Between{0, 1});
    visit(energy, n, Role::In, Between{-1, 2});
    visit(volume, n, Role::In, Between{0.5, 1.5});
    visit(bulk, n, Role::Out, Between{0, 1});
    visit(pressure, n, Role::Out, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * (2 + 4); }

  PERF_ITEM void stiffen(Index i) { bulk[i] = stiffness * (compression[i] + 1); }

  PERF_ITEM void press(Index i) {
    double p = bulk[i] * energy[i];
    if (std::fabs(p) < pressureCut)
      p = 0;
    if (volume[i] >= greatestVolume)
      p = 0;
    pressure[i] = p < leastPressure ? leastPressure : p;
  }

  void launches() {
    S::each(Loop<&Pressure::stiffen>{}, *this, n);
    S::each(Loop<&Pressure::press>{}, *this, n);
  }
};

} // namespace perf::raja
