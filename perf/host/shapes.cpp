#include "perf/host/shapes.h"

#include <cmath>

namespace perf {
namespace {

constexpr double adiabaticIndex = 1.4;

struct Circle final : Shape {
  explicit Circle(double size) : radius(size) {}
  [[nodiscard]] double distanceTo(double x, double y) const override {
    return std::sqrt((x * x) + (y * y)) - radius;
  }
  double radius;
};

struct Square final : Shape {
  explicit Square(double size) : half(size) {}
  [[nodiscard]] double distanceTo(double x, double y) const override {
    return std::max(std::abs(x), std::abs(y)) - half;
  }
  double half;
};

} // namespace

std::vector<std::unique_ptr<Shape>> makeShapes(int count) {
  std::vector<std::unique_ptr<Shape>> shapes(count);
  for (int k = 0; k < count; ++k) {
    if (k % 3 == 0)
      shapes[k] = std::make_unique<Circle>(k);
    else
      shapes[k] = std::make_unique<Square>(k);
  }
  return shapes;
}

double pressureOf(double density, double energy) { return (adiabaticIndex - 1) * density * energy; }

double soundSpeedOf(double density, double pressure) {
  return std::sqrt(adiabaticIndex * pressure / density);
}

} // namespace perf
