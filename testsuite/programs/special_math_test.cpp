// Compares the mathematical special functions of C++17 in a kernel with the host's. They are
// templates of the standard library, so both sides run one algorithm on different elementary
// functions.

#include "testsuite/programs/math_support.h"

#include <gpuc/gpuc.hpp>
#include <gtest/gtest.h>

#include <algorithm>
#include <ostream>

#ifdef __cpp_lib_math_special_functions

namespace {

using namespace mathtest;

/// `u` and `v` lie in (0, 1), and `m <= n < 8`.
template <class T> struct Arguments {
  T u, v;
  unsigned m, n;
};

#define SPECIAL_FUNCTIONS(X)                                                                       \
  X(AssocLaguerre, std::assoc_laguerre(n, m, 4 * u))                                               \
  X(AssocLegendre, std::assoc_legendre(n, m, u))                                                   \
  X(Beta, std::beta(4 * u, 4 * v))                                                                 \
  X(CompEllint1, std::comp_ellint_1(u))                                                            \
  X(CompEllint2, std::comp_ellint_2(u))                                                            \
  X(CompEllint3, std::comp_ellint_3(u, v))                                                         \
  X(CylBesselI, std::cyl_bessel_i(4 * u, 10 * v))                                                  \
  X(CylBesselJ, std::cyl_bessel_j(4 * u, 10 * v))                                                  \
  X(CylBesselK, std::cyl_bessel_k(4 * u, 10 * v))                                                  \
  X(CylNeumann, std::cyl_neumann(4 * u, 10 * v))                                                   \
  X(Ellint1, std::ellint_1(u, 4 * v))                                                              \
  X(Ellint2, std::ellint_2(u, 4 * v))                                                              \
  X(Ellint3, std::ellint_3(u, T(0.5), 4 * v))                                                      \
  X(Expint, std::expint(10 * u - 5))                                                               \
  X(Hermite, std::hermite(n, 4 * u))                                                               \
  X(Laguerre, std::laguerre(n, 4 * u))                                                             \
  X(Legendre, std::legendre(n, u))                                                                 \
  X(RiemannZeta, std::riemann_zeta(n % 2 == 0 ? 4 + 8 * u : -u))                                   \
  X(SphBessel, std::sph_bessel(n, 10 * u))                                                         \
  X(SphLegendre, std::sph_legendre(n, m, 3 * u))                                                   \
  X(SphNeumann, std::sph_neumann(n, 10 * u))

#define ENUMERATOR(name, expression) name,
enum class Special { SPECIAL_FUNCTIONS(ENUMERATOR) };

#define EVALUATION(name, expression)                                                               \
  case Special::name:                                                                              \
    return expression;

template <class T> T evaluate(Special function, const Arguments<T> &arguments) {
  const auto [u, v, m, n] = arguments;
  switch (function) { SPECIAL_FUNCTIONS(EVALUATION) }
  return 0;
}

template <class T>
std::vector<T> onDevice(Special function, const std::vector<Arguments<T>> &arguments) {
  std::vector<T> results(arguments.size());
  gpuc::parallel_for(arguments.size(),
                     [&](std::size_t i) { results[i] = evaluate(function, arguments[i]); });
  return results;
}

/// The error is relative to the largest result nearby, as most of these functions have zeros.
template <class T> void check(Special function) {
  constexpr double allowedEpsilons = 1024;
  Sampler<T> random;
  std::vector<Arguments<T>> arguments(sampleCount() / 10);
  for (Arguments<T> &a : arguments) {
    const auto n = static_cast<unsigned>(std::abs(random.integer(7)));
    a = {random.between(0.01, 0.99), random.between(0.01, 0.99), n / 2, n};
  }
  const std::vector<T> results = onDevice(function, arguments);
  double worst = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto [u, v, m, n] = arguments[i];
    const T expected = evaluate(function, arguments[i]);
    const T nearby = evaluate<T>(function, {u * T(0.9), v * T(0.9), m, n});
    const double epsilons = std::fabs(results[i] - expected) / std::numeric_limits<T>::epsilon() /
                            std::max(std::fabs(expected), std::fabs(nearby));
    ASSERT_LE(epsilons, allowedEpsilons)
        << typeName<T>() << " u = " << u << ", v = " << v << ", m = " << m << ", n = " << n << ": "
        << results[i] << " instead of " << expected;
    worst = std::max(worst, epsilons);
  }
  testing::Test::RecordProperty(typeName<T>(), testing::PrintToString(worst));
}

struct Case {
  const char *name;
  Special function;

  friend std::ostream &operator<<(std::ostream &out, const Case &c) { return out << c.name; }
};

class SpecialFunction : public testing::TestWithParam<Case> {};

TEST_P(SpecialFunction, AgreesWithTheHost) {
  check<float>(GetParam().function);
  check<double>(GetParam().function);
}

#define CASE(name, expression) {#name, Special::name},
constexpr Case cases[] = {SPECIAL_FUNCTIONS(CASE)};
INSTANTIATE_TEST_SUITE_P(Math, SpecialFunction, testing::ValuesIn(cases),
                         testing::PrintToStringParamName());

TEST(SpecialFunctionDomain, AnArgumentOutsideItEndsTheKernel) {
  const std::vector<Arguments<double>> negativeOrder{{-1, 1, 0, 0}};
  EXPECT_THROW(onDevice(Special::CylBesselJ, negativeOrder), gpuc::error);
}

} // namespace

#else

TEST(SpecialFunction, AgreesWithTheHost) { GTEST_SKIP() << "the standard library has none"; }

#endif
