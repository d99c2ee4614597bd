// Finds integers that satisfy linear constraints, or shows that there are none.
//
// This is Pugh's Omega test. Equations are solved for a variable, after Euclid's algorithm has made
// its factor 1. Inequalities lose one variable at a time, by pairing its lower and upper bounds. In
// the integers that can keep a point that leaves no room for the variable; the pairing is then
// repeated with a margin, and what lies within the margin is tried case by case.
#pragma once

#include "solver/linear.h"

#include <optional>

namespace gpuc::solver {

/// What the solver may still spend, in operations on single numbers.
struct Effort {
  std::int64_t left = 0;
  /// As after an overflow.
  bool hasFailed = false;

  /// Once it is, "no solution" means nothing.
  [[nodiscard]] bool isSpent() const { return left < 0 || hasFailed; }
  void spend(std::size_t amount) { left -= static_cast<std::int64_t>(amount); }
};

/// The sum of each variable times its factor lies in `range`, whose ends may be `huge` for none.
struct Row {
  std::vector<Wide> factors;
  Interval range;
};

using Point = std::vector<Wide>;

/// Prefers values near zero.
std::optional<Point> findIntegerPoint(std::vector<Row> rows, std::size_t variables, Effort &effort);

} // namespace gpuc::solver
