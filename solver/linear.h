// Linear forms over integer variables, in arithmetic that notices its own overflow.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace gpuc::solver {

__extension__ using Wide = __int128;

/// Every result this large is `huge` itself, with its sign, and stands for an overflow.
inline constexpr Wide huge = Wide{1} << 120;

constexpr Wide magnitude(Wide value) { return value < 0 ? -value : value; }
constexpr bool isHuge(Wide value) { return magnitude(value) >= huge; }

constexpr Wide plus(Wide a, Wide b) {
  return isHuge(a) ? a : isHuge(b) ? b : std::clamp(a + b, -huge, huge);
}

constexpr Wide times(Wide a, Wide b) {
  constexpr Wide small = Wide{1} << 60;
  if (a == 0 || b == 0 || (magnitude(a) < small && magnitude(b) < small) ||
      magnitude(a) < huge / magnitude(b))
    return a * b;
  return (a < 0) == (b < 0) ? huge : -huge;
}

/// The divisor is positive in these two.
constexpr Wide divideDown(Wide a, Wide b) { return b == 1 ? a : a / b - (a % b < 0 ? 1 : 0); }
constexpr Wide divideUp(Wide a, Wide b) { return -divideDown(-a, b); }

constexpr Wide commonDivisor(Wide a, Wide b) {
  while (b != 0 && magnitude(a) != 1) {
    const Wide rest = a % b;
    a = b;
    b = rest;
  }
  return magnitude(a);
}

/// Both ends belong to it.
struct Interval {
  Wide lo = 0;
  Wide hi = 0;

  [[nodiscard]] bool contains(Interval part) const { return lo <= part.lo && part.hi <= hi; }
  [[nodiscard]] Interval hull(Interval other) const {
    return {std::min(lo, other.lo), std::max(hi, other.hi)};
  }
  [[nodiscard]] Wide nearestToZero() const { return std::clamp<Wide>(0, lo, hi); }
};

using VariableId = std::uint32_t;

struct Linear {
  struct Part {
    VariableId variable = 0;
    Wide factor = 0;

    auto operator<=>(const Part &) const = default;
  };

  Wide constant = 0;
  /// By ascending variable. No factor is zero.
  std::vector<Part> parts = {};

  bool operator==(const Linear &) const = default;
  [[nodiscard]] bool isConstant() const { return parts.empty(); }

  /// This, plus `scale` times `other`.
  [[nodiscard]] Linear add(const Linear &other, Wide scale = 1) const {
    Linear sum{plus(constant, times(scale, other.constant))};
    sum.parts.reserve(parts.size() + other.parts.size());
    auto own = parts.begin();
    for (Part part : other.parts) {
      while (own != parts.end() && own->variable < part.variable)
        sum.parts.push_back(*own++);
      part.factor = times(scale, part.factor);
      if (own != parts.end() && own->variable == part.variable)
        part.factor = plus(part.factor, own++->factor);
      if (part.factor != 0)
        sum.parts.push_back(part);
    }
    sum.parts.insert(sum.parts.end(), own, parts.end());
    return sum;
  }
  [[nodiscard]] Linear add(Wide amount) const { return {plus(constant, amount), parts}; }
  [[nodiscard]] Linear scaled(Wide scale) const { return Linear().add(*this, scale); }
};

} // namespace gpuc::solver
