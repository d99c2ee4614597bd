#include "perf/hydro/checks.h"

#include "perf/hydro/exact.h"

#include <cstdio>
#include <stdexcept>
#include <string>

namespace hydro {
namespace {

/// Calls `visit` with each cell's number and its centre.
template <class Visit> void forEachCell(const Mesh &mesh, Visit visit) {
  for (int j = 0; j < mesh.ny; ++j)
    for (int i = 0; i < mesh.nx; ++i)
      visit((ghosts + j) * mesh.width + ghosts + i, (i + 0.5) * mesh.dx, (j + 0.5) * mesh.dy);
}

template <class Flow> Gas startOf(const Mesh &mesh, Flow flow) {
  const std::vector<double> zeros(mesh.cells);
  Gas gas{zeros, zeros, zeros, zeros};
  forEachCell(mesh, [&](int at, double x, double y) {
    const State w = flow(x, y, 0);
    gas.density[at] = w.density;
    gas.u[at] = w.x;
    gas.v[at] = w.y;
    gas.pressure[at] = w.heat;
  });
  return gas;
}

/// The mean of each part's distance from the exact value.
template <class Flow> State errorOf(const Mesh &mesh, const Gas &gas, Flow flow, double time) {
  State sum{};
  forEachCell(mesh, [&](int at, double x, double y) {
    const State e =
        State{gas.density[at], gas.u[at], gas.v[at], gas.pressure[at]} - flow(x, y, time);
    sum = sum + State{std::abs(e.density), std::abs(e.x), std::abs(e.y), std::abs(e.heat)};
  });
  return mesh.dx * mesh.dy * sum;
}

void require(bool holds, const Solver &solver, const std::string &complaint) {
  if (!holds)
    throw std::runtime_error(solver.name + (": " + complaint));
}

State tubeAlongX(double x, double, double time) { return sodTube(x, time); }
State tubeAlongY(double, double y, double time) { return turned(sodTube(y, time)); }

/// The tube is `length` cells long. The bounds leave room for the jumps, which are spread over a
/// few cells; a first-order method has over twice as much error as they allow.
double checkTube(const Solver &solver, State error, int length, const Summary &summary) {
  const double bound = 0.35 / std::pow(length, 0.85);
  require(error.density < bound && error.x < 2 * bound && error.y < 1e-12 && error.heat < bound,
          solver, "Sod's tube has a density that is off by " + std::to_string(error.density));
  require(std::abs(summary.mass - 0.5625) < 1e-11 && std::abs(summary.energy - 1.375) < 1e-11,
          solver, "mass or energy is not conserved");
  return error.density;
}

double errorOfWave(const Solver &solver, const Mesh &mesh) {
  constexpr double duration = 0.6;
  Gas gas = startOf(mesh, standingWave);
  solver.simulate(mesh, gas, duration);
  const State error = errorOf(mesh, gas, standingWave, duration);
  return (error.density + error.x + error.y + error.heat) / waveAmplitude;
}

} // namespace

Gas startOfSodTube(const Mesh &mesh) { return startOf(mesh, tubeAlongX); }

double checkSodTube(const Solver &solver, const Mesh &mesh, const Gas &gas,
                    const Summary &summary) {
  return checkTube(solver, errorOf(mesh, gas, tubeAlongX, sodDuration), mesh.nx, summary);
}

void checkSolver(const Solver &solver) {
  const Mesh wide{200, 5}, tall{5, 200};
  Gas gas = startOfSodTube(wide);
  Summary summary = solver.simulate(wide, gas, sodDuration);
  std::printf("%s: Sod's tube along x is right, to %.5f\n", solver.name,
              checkSodTube(solver, wide, gas, summary));
  gas = startOf(tall, tubeAlongY);
  summary = solver.simulate(tall, gas, sodDuration);
  const State error = turned(errorOf(tall, gas, tubeAlongY, sodDuration));
  std::printf("%s: Sod's tube along y is right, to %.5f\n", solver.name,
              checkTube(solver, error, tall.ny, summary));

  const double order = std::log2(errorOfWave(solver, {24, 18}) / errorOfWave(solver, {48, 36}));
  require(order > 1.8, solver, "a sound wave converges only with order " + std::to_string(order));
  std::printf("%s: a sound wave converges with order %.2f\n", solver.name, order);
}

} // namespace hydro
