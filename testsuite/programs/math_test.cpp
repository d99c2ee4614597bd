// Compares every real function in a kernel with the host's. `--gtest_output=json` also records the
// largest error of each.

#include "testsuite/programs/math_functions.h"
#include "testsuite/programs/math_support.h"

#include <gpuc/gpuc.hpp>
#include <gtest/gtest.h>

#include <algorithm>
#include <climits>
#include <numbers>
#include <ostream>

namespace {

using namespace mathtest;

template <class T> struct Arguments {
  T x, y, z;
  int n;

  friend std::ostream &operator<<(std::ostream &out, const Arguments &a) {
    return out << typeName<T>() << std::hexfloat << " x = " << a.x << ", y = " << a.y
               << ", z = " << a.z << ", n = " << a.n;
  }
};

template <class T> std::vector<Arguments<T>> argumentsBetween(double lowest, double highest) {
  constexpr T epsilon = std::numeric_limits<T>::epsilon();
  // Poles, ties, the neighbours of ties, and the edges of overflow and underflow.
  const std::vector<T> special = specialValues<T>(
      {0.5, 0.5 - epsilon / 4, 1, 1 - epsilon / 2, 1 + epsilon, 1.5, 2, 2.5, 3, std::numbers::pi,
       std::numbers::pi / 2, 89, 100, 710, 740, 1 / epsilon - T(0.5), 1 / epsilon + 1});
  constexpr int integers[] = {0, 1, -1, 2, -2, 3, -3, 130, -140, 1030, -1060, INT_MAX, INT_MIN};

  std::vector<Arguments<T>> all;
  for (const T x : special)
    for (const T y : special)
      all.push_back({x, y, special[all.size() * 7 / 5 % special.size()],
                     integers[all.size() % std::size(integers)]});

  Sampler<T> random;
  const auto typical = [&] { return random.between(lowest, highest); };
  for (std::size_t i = 0; i < sampleCount() / 3; ++i) {
    all.push_back({typical(), typical(), typical(), random.integer(40)});
    all.push_back({random.spread(30), random.spread(10), random.spread(30), random.integer(200)});
    all.push_back({random.finite(), random.finite(), random.finite(), random.integer(2200)});
  }
  return all;
}

template <class T, class Function>
std::vector<T> onDevice(Function function, const std::vector<Arguments<T>> &arguments) {
  std::vector<T> results(arguments.size());
  gpuc::parallel_for(arguments.size(), [&](std::size_t i) {
    const Arguments<T> a = arguments[i];
    results[i] = evaluate(function, a.x, a.y, a.z, a.n);
  });
  return results;
}

struct RoundedCase {
  const char *name;
  Rounded function;
  double lowest, highest;
  int nvidiaFloat, nvidiaDouble, glibcFloat, glibcDouble, amd;

  friend std::ostream &operator<<(std::ostream &out, const RoundedCase &c) { return out << c.name; }

  template <class T> [[nodiscard]] int allowedUlps() const {
    const std::string device = gpuc::device_name();
    if (device.starts_with("hip"))
      return amd;
    if (device.starts_with("cuda"))
      return sizeof(T) == 4 ? nvidiaFloat : nvidiaDouble;
    return sizeof(T) == 4 ? glibcFloat : glibcDouble;
  }
};

/// Where a function has zeros that no library resolves, its error is absolute. NVIDIA states the
/// intervals, and the figures for the Bessel functions; for lgamma it says only "larger".
template <class T>
long double allowedAbsoluteError(Rounded function, const Arguments<T> &a, long double reference) {
  constexpr bool single = sizeof(T) == 4;
  constexpr double bessel = single ? 2.2e-6 : 5e-12;
  constexpr double epsilon = std::numeric_limits<T>::epsilon();
  switch (function) {
  case Rounded::Lgamma:
  case Rounded::LgammaR:
    return a.x > (single ? -10.001 : -23.0001) && a.x < -2.2637 ? 64 * epsilon : 0;
  case Rounded::J0:
  case Rounded::J1:
  case Rounded::Y0:
  case Rounded::Y1:
    if (std::fabs(a.x) >= 8)
      return bessel;
    return gpuc::device_name().starts_with("cuda") || std::fabs(a.x) < 0.5 ? 0 : epsilon;
  case Rounded::Jn:
  case Rounded::Yn:
    // Beyond their zeros, these inherit the error of orders 0 and 1 as a relative one.
    if (std::fabs(a.x) <= std::abs(a.n % 128))
      return std::fabs(a.x) >= 8 ? 8 * bessel * std::fabs(reference) : 0;
    return std::fabs(a.x) >= 8 ? bessel : 8 * epsilon;
  default:
    return 0;
  }
}

template <class T> void checkRounded(const RoundedCase &test) {
  const auto arguments = argumentsBetween<T>(test.lowest, test.highest);
  const std::vector<T> results = onDevice(test.function, arguments);
  const int allowed = test.allowedUlps<T>();
  double worst = 0;
  int failures = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Arguments<T> &a = arguments[i];
    const auto reference = evaluate<long double>(test.function, a.x, a.y, a.z, a.n);
    const double ulps = ulpsApart(results[i], reference);
    const long double absolute = allowedAbsoluteError(test.function, a, reference);
    if (absolute == 0)
      worst = std::max(worst, ulps);
    if (ulps > allowed && !(std::fabs(results[i] - reference) < absolute) && ++failures <= 5)
      ADD_FAILURE() << a << ": " << results[i] << " is " << std::defaultfloat << ulps
                    << " ulps from " << std::hexfloat << static_cast<T>(reference) << "; "
                    << allowed << " are allowed";
  }
  EXPECT_EQ(failures, 0);
  testing::Test::RecordProperty(typeName<T>(), testing::PrintToString(worst));
}

struct ExactCase {
  const char *name;
  Exact function;

  friend std::ostream &operator<<(std::ostream &out, const ExactCase &c) { return out << c.name; }
};

template <class T> void checkExact(const ExactCase &test) {
  const auto arguments = argumentsBetween<T>(-20, 20);
  const std::vector<T> results = onDevice(test.function, arguments);
  int failures = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Arguments<T> &a = arguments[i];
    const T expected = evaluate(test.function, a.x, a.y, a.z, a.n);
    if (ulpsApart(results[i], expected) != 0 && ++failures <= 5)
      ADD_FAILURE() << a << ": " << results[i] << " instead of " << expected;
  }
  EXPECT_EQ(failures, 0);
}

class RoundedFunction : public testing::TestWithParam<RoundedCase> {};
class ExactFunction : public testing::TestWithParam<ExactCase> {};

TEST_P(RoundedFunction, IsWithinTheStatedUlps) {
  checkRounded<float>(GetParam());
  checkRounded<double>(GetParam());
}

TEST_P(ExactFunction, HasTheBitsOfTheHost) {
  checkExact<float>(GetParam());
  checkExact<double>(GetParam());
}

#define ROUNDED_CASE(name, expression, ...) {#name, Rounded::name, __VA_ARGS__},
#define EXACT_CASE(name, expression) {#name, Exact::name},
constexpr RoundedCase roundedCases[] = {MATH_ROUNDED_FUNCTIONS(ROUNDED_CASE)};
constexpr ExactCase exactCases[] = {MATH_EXACT_FUNCTIONS(EXACT_CASE)};

INSTANTIATE_TEST_SUITE_P(Math, RoundedFunction, testing::ValuesIn(roundedCases),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Math, ExactFunction, testing::ValuesIn(exactCases),
                         testing::PrintToStringParamName());

} // namespace
