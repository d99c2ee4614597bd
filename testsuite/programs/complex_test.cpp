// Compares every function of <complex> in a kernel with the host's in long double.
// `--gtest_output=json` also records the largest error of each.

#include "testsuite/programs/complex_functions.h"
#include "testsuite/programs/math_support.h"

#include <gpuc/gpuc.hpp>
#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>
#include <ostream>

namespace {

using namespace mathtest;
using Reference = std::complex<long double>;

template <class T> struct Arguments {
  std::complex<T> z, w;

  friend std::ostream &operator<<(std::ostream &out, const Arguments &a) {
    return out << typeName<T>() << std::hexfloat << " z = " << a.z << ", w = " << a.w;
  }
};

template <class T>
std::vector<std::complex<T>> onDevice(ComplexFunction function,
                                      const std::vector<Arguments<T>> &arguments) {
  std::vector<std::complex<T>> results(arguments.size());
  gpuc::parallel_for(arguments.size(), [&](std::size_t i) {
    results[i] = evaluate(function, arguments[i].z, arguments[i].w);
  });
  return results;
}

/// Runs `function` on the device, and expects `error(arguments, result, reference) <= allowed`.
template <class T, class Error>
void check(ComplexFunction function, const std::vector<Arguments<T>> &arguments, double allowed,
           Error error) {
  const auto results = onDevice(function, arguments);
  double worst = 0;
  int failures = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Reference reference = evaluate<long double>(function, arguments[i].z, arguments[i].w);
    const double found = error(arguments[i], results[i], reference);
    worst = std::max(worst, found);
    if (!(found <= allowed) && ++failures <= 5)
      ADD_FAILURE() << arguments[i] << ": " << results[i] << " instead of "
                    << std::complex<T>(reference) << std::defaultfloat << ", an error of " << found
                    << "; " << allowed << " is allowed";
  }
  EXPECT_EQ(failures, 0);
  testing::Test::RecordProperty(typeName<T>(), testing::PrintToString(worst));
}

template <class T> bool hasNan(std::complex<T> z) {
  return std::isnan(z.real()) || std::isnan(z.imag());
}

/// Annex G leaves most signs open once a NaN is involved.
template <class T>
double ulpsInEachPart(const Arguments<T> &a, std::complex<T> result, Reference reference) {
  const bool anySign = hasNan(a.z) || hasNan(reference);
  const auto distance = [&](T part, long double expected) {
    return anySign ? ulpsApart(std::fabs(part), std::fabs(expected)) : ulpsApart(part, expected);
  };
  return std::max(distance(result.real(), reference.real()),
                  distance(result.imag(), reference.imag()));
}

template <class T>
double epsilonsOfModulus(const Arguments<T> &, std::complex<T> result, Reference reference) {
  using Limits = std::numeric_limits<T>;
  const long double unit =
      std::max<long double>(std::abs(reference), Limits::min()) * Limits::epsilon();
  return static_cast<double>(std::abs(Reference(result) - reference) / unit);
}

/// Annex G fixes only whether a product or quotient is infinite, zero, another number or NaN.
template <class T> int kindOf(std::complex<T> z) {
  if (std::isinf(z.real()) || std::isinf(z.imag()))
    return FP_INFINITE;
  if (hasNan(z))
    return FP_NAN;
  return z == T(0) ? FP_ZERO : FP_NORMAL;
}

template <class T> std::vector<Arguments<T>> overTheWholePlane() {
  constexpr T epsilon = std::numeric_limits<T>::epsilon();
  // Branch points, poles, and where exp overflows although its product with a sine does not.
  const std::vector<T> special =
      specialValues<T>({epsilon, 0.5, 1 - epsilon / 2, 1, 1 + epsilon, std::numbers::pi / 2, 2, 89,
                        180, 710, 1440, 1 / epsilon});
  std::vector<Arguments<T>> all;
  const auto add = [&](std::complex<T> z) { all.push_back({z, {}}); };
  for (const T re : special)
    for (const T im : special)
      add({re, im});

  Sampler<T> random;
  for (std::size_t i = 0; i < sampleCount() / 6; ++i) {
    add({random.between(-3, 3), random.between(-3, 3)});
    add({random.spread(30), random.spread(30)});
    add({random.finite(), random.finite()});
    add(std::polar(T(1), random.between(-4, 4)));
    add({1 + random.spread(12) / 8192, random.spread(30) / 8192});
    add({random.spread(30) / 8192, -1 + random.spread(12) / 8192});
  }
  return all;
}

template <class T> std::vector<Arguments<T>> nearTheOrigin() {
  Sampler<T> random;
  const auto point = [&] { return std::complex{random.between(-4, 4), random.between(-4, 4)}; };
  std::vector<Arguments<T>> all(sampleCount());
  for (Arguments<T> &a : all)
    a = {point(), point()};
  return all;
}

struct Case {
  const char *name;
  ComplexFunction function;
  double allowed;

  friend std::ostream &operator<<(std::ostream &out, const Case &c) { return out << c.name; }
};

class Function : public testing::TestWithParam<Case> {};
class Formula : public testing::TestWithParam<Case> {};

TEST_P(Function, IsAccurateInEachPart) {
  const auto [name, function, allowed] = GetParam();
  check(function, overTheWholePlane<float>(), allowed, ulpsInEachPart<float>);
  check(function, overTheWholePlane<double>(), allowed, ulpsInEachPart<double>);
}

TEST_P(Formula, IsAccurateInModulus) {
  const auto [name, function, allowed] = GetParam();
  check(function, nearTheOrigin<float>(), allowed, epsilonsOfModulus<float>);
  check(function, nearTheOrigin<double>(), allowed, epsilonsOfModulus<double>);
}

#define CASE(name, expression, allowed) {#name, ComplexFunction::name, allowed},
constexpr Case functions[] = {COMPLEX_FUNCTIONS(CASE)};
constexpr Case formulas[] = {COMPLEX_FORMULAS(CASE)};

INSTANTIATE_TEST_SUITE_P(Complex, Function, testing::ValuesIn(functions),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Complex, Formula, testing::ValuesIn(formulas),
                         testing::PrintToStringParamName());

template <class T> class Arithmetic : public testing::Test {};
using RealTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(Arithmetic, RealTypes);

TYPED_TEST(Arithmetic, KeepsInfinitiesAndZeros) {
  using T = TypeParam;
  constexpr T infinity = std::numeric_limits<T>::infinity();
  constexpr T parts[] = {0, 1, -2, infinity, -infinity, std::numeric_limits<T>::quiet_NaN()};
  std::vector<Arguments<T>> all;
  for (const T a : parts)
    for (const T b : parts)
      for (const T c : parts)
        for (const T d : parts)
          all.push_back({{a, b}, {c, d}});
  for (const ComplexFunction function : {ComplexFunction::Multiply, ComplexFunction::Divide})
    check(function, all, 0, [](const Arguments<T> &, std::complex<T> result, Reference reference) {
      return kindOf(result) == kindOf(reference) ? 0 : mismatch;
    });
}

TYPED_TEST(Arithmetic, DividesWithoutOverflowOnTheWay) {
  using T = TypeParam;
  constexpr T max = std::numeric_limits<T>::max();
  constexpr T tiny = std::numeric_limits<T>::denorm_min();
  std::vector<Arguments<T>> all{{{max / 2, max / 2}, {max / 2, max / 4}},
                                {{max / 2, max / 2}, {4, 4}},
                                {{tiny, 3 * tiny}, {2 * tiny, tiny}}};
  Sampler<T> random;
  while (all.size() < sampleCount()) {
    const Arguments<T> a{{random.finite(), random.finite()}, {random.finite(), random.finite()}};
    if (std::abs(Reference(a.z) / Reference(a.w)) < max / 2)
      all.push_back(a);
  }
  check(ComplexFunction::Divide, all, 3, epsilonsOfModulus<T>);
}

} // namespace
