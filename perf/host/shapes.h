// Small functions in another file, as an application's classes have them.
#pragma once

#include <memory>
#include <vector>

namespace perf {

class Shape {
public:
  virtual ~Shape() = default;
  [[nodiscard]] virtual double distanceTo(double x, double y) const = 0;
};

std::vector<std::unique_ptr<Shape>> makeShapes(int count);

/// An ideal gas's equation of state.
double pressureOf(double density, double energy);
double soundSpeedOf(double density, double pressure);

} // namespace perf
