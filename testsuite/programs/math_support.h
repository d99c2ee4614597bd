// Seeded arguments and distances in ulps, for the tests of real and complex functions.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <limits>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

namespace mathtest {

template <class T> using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

/// Random arguments for each function and type. GPUC_TEST_SAMPLES asks for a longer run.
inline std::size_t sampleCount() {
  const char *wanted = std::getenv("GPUC_TEST_SAMPLES");
  return wanted != nullptr ? std::stoul(wanted) : 3000;
}

/// Gives the same numbers with every standard library, which <random>'s distributions do not.
template <class T> class Sampler {
public:
  T between(double lowest, double highest) {
    return static_cast<T>(lowest + (highest - lowest) * std::ldexp(engine() >> 11, -53));
  }

  int integer(int bound) { return static_cast<int>(engine() % (2 * bound + 1)) - bound; }

  /// Either sign, and every binade from 2^-bound to 2^bound equally often.
  T spread(int bound) {
    const T value = std::ldexp(between(1, 2), integer(bound));
    return engine() % 2 == 0 ? value : -value;
  }

  /// Any finite number, every bit pattern equally often.
  T finite() {
    for (;;)
      if (const T value = std::bit_cast<T>(static_cast<Bits<T>>(engine())); std::isfinite(value))
        return value;
  }

private:
  std::mt19937_64 engine{2608}; // NOLINT(bugprone-random-generator-seed): failures must repeat.
};

/// NaN, then zero, infinity, the type's limits and `more` with both signs.
template <class T> std::vector<T> specialValues(std::initializer_list<T> more) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> magnitudes{0, Limits::denorm_min(), Limits::min(), Limits::max(),
                            Limits::infinity()};
  magnitudes.insert(magnitudes.end(), more);
  std::vector<T> values{Limits::quiet_NaN()};
  for (const T magnitude : magnitudes)
    values.insert(values.end(), {magnitude, -magnitude});
  return values;
}

inline constexpr double mismatch = std::numeric_limits<double>::infinity();

/// How many steps lead from `actual` to the rounded `reference`. A reference that is exactly zero,
/// infinite or NaN is a special case of the C standard: it is met exactly, or it is a `mismatch`.
template <class T> double ulpsApart(T actual, long double reference) {
  if (std::isnan(actual) || std::isnan(reference))
    return std::isnan(actual) && std::isnan(reference) ? 0 : mismatch;
  const auto expected = static_cast<T>(reference);
  if (std::signbit(actual) != std::signbit(expected))
    return mismatch;
  if (reference == 0 || std::isinf(reference))
    return actual == expected ? 0 : mismatch;
  const auto first = std::bit_cast<Bits<T>>(actual);
  const auto second = std::bit_cast<Bits<T>>(expected);
  return static_cast<double>(first > second ? first - second : second - first);
}

template <class T> const char *typeName() { return sizeof(T) == 4 ? "float" : "double"; }

} // namespace mathtest
