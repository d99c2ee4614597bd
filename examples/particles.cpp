// A two-dimensional fluid of soft discs. Each step bins the particles by cell, so that each finds
// its neighbours in nine cells: a sort puts a cell's particles side by side, and a scan of the
// cells' counts says where each cell starts.
//
//     gpuc -O2 particles.cpp -o particles && ./particles [PER_SIDE [STEPS]]

#include "support/command_line.hpp"

#include <gpuc/gpuc.hpp>

#include <cmath>
#include <cstdio>
#include <tuple>
#include <vector>

namespace {

struct Particle {
  double x, y, vx, vy;
  double ax, ay;
  int name;
};

/// Discs of diameter 1 and mass 1 in a periodic box. A cell is as wide as a disc.
class Fluid {
public:
  explicit Fluid(int perSide)
      : n(perSide * perSide), side(perSide + 2), particles(n), cellOf(n), starts(side * side + 1) {
    gpuc::parallel_for(n, [this, perSide](int i) {
      const double spacing = 1.0 * side / perSide;
      const int column = i % perSide, row = i / perSide;
      particles[i] = {spacing * (column + 0.5),
                      spacing * (row + 0.5),
                      std::sin(1.0 * i * i),
                      std::cos(3.0 * i * i),
                      0,
                      0,
                      i};
    });
  }

  /// Velocity Verlet steps. The particles stay on the device from the first to the last.
  void advance(double dt, int steps) {
    bin();
    push(0);
    for (int step = 0; step < steps; ++step) {
      drift(dt);
      bin();
      push(dt);
    }
  }

  void report(const char *when) {
    bin();
    const auto [energy, momentum, fastest] = gpuc::reduce(
        n, std::tuple{0.0, 0.0, gpuc::located<double>()},
        gpuc::elementwise{std::plus<>(), std::plus<>(), gpuc::maximum()}, [this](int i) {
          const Particle &own = particles[i];
          const double speed = std::hypot(own.vx, own.vy);
          double potential = 0;
          forEachContact(i, [&](double, double, double depth) { potential += depth * depth; });
          return std::tuple{speed * speed / 2 + stiffness * potential / 4, own.vx,
                            gpuc::located(speed, own.name)};
        });
    std::vector<int> crowded(starts.size() - 1);
    crowded.resize(gpuc::copy_if(crowded.size(), crowded,
                                 [this](int cell) { return starts[cell + 1] - starts[cell] > 1; }));
    std::printf("%s energy: %.9e\n", when, energy);
    std::printf("%s momentum: %.9e\n", when, momentum);
    std::printf("%s fastest: %lld at %.9e\n", when, static_cast<long long>(fastest.index),
                fastest.value);
    std::printf("%s crowded cells: %zu\n", when, crowded.size());
  }

private:
  static constexpr double stiffness = 100;

  /// The sort is stable, so forces are added in the same order on every run.
  void bin() {
    gpuc::parallel_for(starts.size(), [this](std::size_t cell) { starts[cell] = 0; });
    gpuc::parallel_for(n, [this](int i) {
      cellOf[i] = cellAt(static_cast<int>(particles[i].x), static_cast<int>(particles[i].y));
      gpuc::atomic_add(starts[cellOf[i]], 1);
    });
    gpuc::sort_by_key(cellOf, particles);
    gpuc::exclusive_scan(starts, starts);
  }

  [[nodiscard]] int cellAt(int column, int row) const {
    return (row + side) % side * side + (column + side) % side;
  }

  [[nodiscard]] double nearest(double distance) const {
    return distance - side * std::round(distance / side);
  }

  /// Calls `visit` with the direction from each disc that overlaps disc `i`, and the depth.
  template <class Visit> void forEachContact(int i, Visit visit) const {
    const Particle &own = particles[i];
    for (int k = 0; k < 9; ++k) {
      const int cell = cellAt(cellOf[i] % side + k % 3 - 1, cellOf[i] / side + k / 3 - 1);
      for (int j = starts[cell]; j < starts[cell + 1]; ++j) {
        const double dx = nearest(own.x - particles[j].x), dy = nearest(own.y - particles[j].y);
        if (const double distance = std::sqrt(dx * dx + dy * dy); distance > 0 && distance < 1)
          visit(dx / distance, dy / distance, 1 - distance);
      }
    }
  }

  void drift(double dt) {
    gpuc::parallel_for(n, [this, dt](int i) {
      Particle &own = particles[i];
      own.x += dt * (own.vx += dt / 2 * own.ax);
      own.y += dt * (own.vy += dt / 2 * own.ay);
      own.x -= side * std::floor(own.x / side);
      own.y -= side * std::floor(own.y / side);
    });
  }

  /// It reads every particle's position, and writes other members of its own: that is no race.
  void push(double dt) {
    gpuc::parallel_for(n, [this, dt](int i) {
      double ax = 0, ay = 0;
      forEachContact(i, [&](double x, double y, double depth) {
        ax += stiffness * depth * x;
        ay += stiffness * depth * y;
      });
      Particle &own = particles[i];
      own.vx += dt / 2 * (own.ax = ax);
      own.vy += dt / 2 * (own.ay = ay);
    });
  }

  int n, side;
  std::vector<Particle> particles;
  /// Cell `c` has the particles from `starts[c]` up to `starts[c + 1]`.
  std::vector<int> cellOf, starts;
};

void simulate(const CommandLine &arguments) {
  const int perSide = arguments.count(0, 128, 40'000);
  const int steps = arguments.count(1, 200, 10'000'000);
  Fluid fluid(perSide);
  std::printf("device: %s\n", gpuc::device_name().c_str());
  std::printf("fluid: %d particles, %d steps\n", perSide * perSide, steps);
  fluid.report("initial");
  fluid.advance(0.005, steps);
  fluid.report("final");
}

} // namespace

int main(int argc, char **argv) {
  return CommandLine::run(argc, argv, {"particles [PER_SIDE [STEPS]]", 0, 2}, simulate);
}
