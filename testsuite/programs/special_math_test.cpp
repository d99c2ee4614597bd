// Compares the mathematical special functions of C++17 in a kernel with the host's. They are
// templates of the standard library, so both sides run one algorithm on different elementary
// functions.

#include "testsuite/programs/math_support.h"

#include <gpuc/gpuc.hpp>
#include <gtest/gtest.h>

#include <algorithm>

#ifdef __cpp_lib_math_special_functions

namespace {

using namespace mathtest;

/// `u` and `v` lie in (0, 1), and `m <= n < 8`.
template <class T> struct Arguments {
  T u, v;
  unsigned m, n;

  /// Whole, or well between: the library's Bessel functions lose digits near a whole order.
  [[nodiscard]] T order() const { return T(m) + (n % 2 == 0 ? 0 : (1 + 2 * u) / 4); }
};

/// The error is relative to the larger of two results nearby, as most of these functions have
/// zeros.
template <class T, class Function> void check(Function function) {
  constexpr double allowedEpsilons = 1024;
  Sampler<T> random;
  std::vector<Arguments<T>> arguments(sampleCount() / 10);
  for (Arguments<T> &a : arguments) {
    const auto n = static_cast<unsigned>(std::abs(random.integer(7)));
    a = {random.between(0.01, 0.99), random.between(0.01, 0.99), n / 2, n};
  }
  std::vector<T> results(arguments.size());
  gpuc::parallel_for(arguments.size(), [&](std::size_t i) { results[i] = function(arguments[i]); });

  double worst = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto [u, v, m, n] = arguments[i];
    const T expected = function(arguments[i]);
    const T nearby = function({u * T(0.9), v * T(0.9), m, n});
    const double epsilons = std::fabs(results[i] - expected) / std::numeric_limits<T>::epsilon() /
                            std::max(std::fabs(expected), std::fabs(nearby));
    ASSERT_LE(epsilons, allowedEpsilons)
        << "u = " << u << ", v = " << v << ", m = " << m << ", n = " << n << ": " << results[i]
        << ", not " << expected;
    worst = std::max(worst, epsilons);
  }
  testing::Test::RecordProperty(typeName<T>(), testing::PrintToString(worst));
}

// A kernel for each function: ptxas takes several times as long over one that holds them all.
#define SPECIAL_TEST(name, T, expression)                                                          \
  TEST(SpecialFunction, name) {                                                                    \
    check<T>([](const Arguments<T> &a) { return expression; });                                    \
  }

// The templates are the same for both types, so each function is compiled in one.
SPECIAL_TEST(AssocLaguerre, double, std::assoc_laguerre(a.n, a.m, 4 * a.u))
SPECIAL_TEST(AssocLegendre, float, std::assoc_legendre(a.n, a.m, a.u))
SPECIAL_TEST(Beta, float, std::beta(4 * a.u, 4 * a.v))
SPECIAL_TEST(CompEllint1, double, std::comp_ellint_1(a.u))
SPECIAL_TEST(CompEllint2, float, std::comp_ellint_2(a.u))
SPECIAL_TEST(CompEllint3, double, std::comp_ellint_3(a.u, a.v))
SPECIAL_TEST(CylBesselI, float, std::cyl_bessel_i(a.order(), 10 * a.v))
SPECIAL_TEST(CylBesselJ, double, std::cyl_bessel_j(a.order(), 10 * a.v))
SPECIAL_TEST(CylBesselK, double, std::cyl_bessel_k(a.order(), 10 * a.v))
SPECIAL_TEST(CylNeumann, float, std::cyl_neumann(a.order(), 10 * a.v))
SPECIAL_TEST(Ellint1, float, std::ellint_1(a.u, 4 * a.v))
SPECIAL_TEST(Ellint2, double, std::ellint_2(a.u, 4 * a.v))
SPECIAL_TEST(Ellint3, float, std::ellint_3(a.u, 0.5F, 4 * a.v))
SPECIAL_TEST(Expint, double, std::expint(a.n % 2 == 0 ? 0.5 + 4 * a.u : -0.5 - 4 * a.u))
SPECIAL_TEST(Hermite, double, std::hermite(a.n, 4 * a.u))
SPECIAL_TEST(Laguerre, float, std::laguerre(a.n, 4 * a.u))
SPECIAL_TEST(Legendre, double, std::legendre(a.n, a.u))
SPECIAL_TEST(RiemannZeta, double, std::riemann_zeta(a.n % 2 == 0 ? 4 + 8 * a.u : -a.u))
SPECIAL_TEST(SphBessel, float, std::sph_bessel(a.n, 10 * a.u))
SPECIAL_TEST(SphLegendre, double, std::sph_legendre(a.n, a.m, 3 * a.u))
SPECIAL_TEST(SphNeumann, float, std::sph_neumann(a.n, 10 * a.u))

TEST(SpecialFunction, AnArgumentOutsideTheDomainEndsTheKernel) {
  std::vector<double> values{1, -1};
  const auto kernel = [&](std::size_t i) { values[i] = std::laguerre(2, values[i]); };
  EXPECT_THROW(gpuc::parallel_for(values.size(), kernel), gpuc::error);
}

} // namespace

#else

TEST(SpecialFunction, AgreesWithTheHost) { GTEST_SKIP() << "the standard library has none"; }

#endif
