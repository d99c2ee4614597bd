// A spinning disc of stars contracts under its own gravity. The kernels are in the methods of an
// ordinary class, and reach its members and its other methods through `this`.
//
//     gpuc -O2 nbody.cpp -o nbody && ./nbody [BODIES [STEPS]]

#include "support/command_line.hpp"

#include <gpuc/gpuc.hpp>

#include <cmath>
#include <cstdio>
#include <vector>

namespace {

struct Vec3 {
  double x = 0, y = 0, z = 0;
};

Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
Vec3 operator*(double s, Vec3 a) { return {s * a.x, s * a.y, s * a.z}; }
double squared(Vec3 a) { return a.x * a.x + a.y * a.y + a.z * a.z; }

class Galaxy {
public:
  /// Stars of total mass 1 on a sunflower spiral of radius 1.
  explicit Galaxy(int bodies) : n(bodies), mass(n, 1.0 / n), position(n), velocity(n) {
    gpuc::parallel_for(n, [this](int i) {
      const double radius = std::sqrt((i + 0.5) / n), angle = 2.4 * i;
      const Vec3 at{radius * std::cos(angle), radius * std::sin(angle), 0.1 * std::sin(i)};
      position[i] = at;
      velocity[i] = 0.7 * Vec3{-at.y, at.x, 0};
    });
  }

  /// Leapfrog integration. The stars stay on the device, since the host never looks at them.
  void advance(double time, int steps) {
    const double dt = time / steps;
    for (int step = 0; step < steps; ++step) {
      drift(dt / 2);
      kick(dt);
      drift(dt / 2);
    }
  }

  [[nodiscard]] double energy() const {
    return gpuc::reduce(n, 0.0, std::plus<>{}, [this](int i) {
      double potential = 0;
      for (int j = 0; j < i; ++j)
        potential -= mass[j] / distance(i, j);
      return mass[i] * (squared(velocity[i]) / 2 + potential);
    });
  }

  [[nodiscard]] Vec3 angularMomentum() const {
    return gpuc::reduce(n, Vec3{}, std::plus<>{}, [this](int i) {
      const Vec3 r = position[i], v = velocity[i];
      return mass[i] * Vec3{r.y * v.z - r.z * v.y, r.z * v.x - r.x * v.z, r.x * v.y - r.y * v.x};
    });
  }

  /// The root mean square distance from the origin.
  [[nodiscard]] double radius() const {
    return std::sqrt(gpuc::reduce(n, 0.0, std::plus<>{},
                                  [this](int i) { return mass[i] * squared(position[i]); }));
  }

private:
  [[nodiscard]] double distance(int i, int j) const {
    return std::sqrt(squared(position[j] - position[i]) + softening * softening);
  }

  void drift(double dt) {
    gpuc::parallel_for(n, [this, dt](int i) { position[i] = position[i] + dt * velocity[i]; });
  }

  void kick(double dt) {
    gpuc::parallel_for(n, [this, dt](int i) {
      Vec3 acceleration;
      for (int j = 0; j < n; ++j) {
        const double d = distance(i, j);
        acceleration = acceleration + mass[j] / (d * d * d) * (position[j] - position[i]);
      }
      velocity[i] = velocity[i] + dt * acceleration;
    });
  }

  int n;
  double softening = 0.1; // Keeps the force finite in a close encounter.
  std::vector<double> mass;
  std::vector<Vec3> position, velocity;
};

void report(const char *when, const Galaxy &galaxy) {
  std::printf("%s energy: %.9e\n", when, galaxy.energy());
  std::printf("%s angular momentum: %.9e\n", when, std::sqrt(squared(galaxy.angularMomentum())));
  std::printf("%s radius: %.9e\n", when, galaxy.radius());
}

void simulate(const CommandLine &arguments) {
  const int bodies = arguments.count(0, 1024, 10'000'000);
  const int steps = arguments.count(1, 200, 10'000'000);
  Galaxy galaxy(bodies);
  std::printf("device: %s\n", gpuc::device_name().c_str());
  std::printf("galaxy: %d bodies, %d steps\n", bodies, steps);
  report("initial", galaxy);
  galaxy.advance(1.0, steps);
  report("final", galaxy);
}

} // namespace

int main(int argc, char **argv) {
  return CommandLine::run(argc, argv, {"nbody [BODIES [STEPS]]", 0, 2}, simulate);
}
