// Every real function that a kernel can call, with the error allowed to it.
#pragma once

#include <cinttypes>
#include <cmath>
#include <cstdlib>
#include <type_traits>

namespace mathtest {

// The C functions that <cmath> does not overload, chosen by the type of `x`.
#define MATH_OVERLOAD(name, forFloat, forDouble, forLongDouble)                                    \
  template <class T, class... Rest> auto name(T x, Rest... rest) {                                 \
    if constexpr (std::is_same_v<T, float>)                                                        \
      return ::forFloat(x, rest...);                                                               \
    else if constexpr (std::is_same_v<T, double>)                                                  \
      return ::forDouble(x, rest...);                                                              \
    else                                                                                           \
      return ::forLongDouble(x, rest...);                                                          \
  }
#define MATH_SUFFIXED(name, stem) MATH_OVERLOAD(name, stem##f, stem, stem##l)

MATH_SUFFIXED(cExp10, exp10)
MATH_SUFFIXED(cSincos, sincos)
MATH_SUFFIXED(cJ0, j0)
MATH_SUFFIXED(cJ1, j1)
MATH_SUFFIXED(cY0, y0)
MATH_SUFFIXED(cY1, y1)
MATH_SUFFIXED(cRoundeven, roundeven)
MATH_SUFFIXED(cNextup, nextup)
MATH_SUFFIXED(cNextdown, nextdown)
MATH_SUFFIXED(cLlogb, llogb)
MATH_OVERLOAD(cLgammaR, lgammaf_r, lgamma_r, lgammal_r)

#if __GLIBC_PREREQ(2, 35)
MATH_SUFFIXED(cMaximum, fmaximum)
MATH_SUFFIXED(cMinimum, fminimum)
MATH_SUFFIXED(cMaximumNum, fmaximum_num)
MATH_SUFFIXED(cMinimumNum, fminimum_num)
MATH_SUFFIXED(cMaximumMag, fmaximum_mag)
MATH_SUFFIXED(cMinimumMag, fminimum_mag)
MATH_SUFFIXED(cMaximumMagNum, fmaximum_mag_num)
MATH_SUFFIXED(cMinimumMagNum, fminimum_mag_num)
#define MATH_C23_EXTREMA(X)                                                                        \
  X(Fmaximum, cMaximum(x, y))                                                                      \
  X(Fminimum, cMinimum(x, y))                                                                      \
  X(FmaximumNum, cMaximumNum(x, y))                                                                \
  X(FminimumNum, cMinimumNum(x, y))                                                                \
  X(FmaximumMag, cMaximumMag(x, y))                                                                \
  X(FminimumMag, cMinimumMag(x, y))                                                                \
  X(FmaximumMagNum, cMaximumMagNum(x, y))                                                          \
  X(FminimumMagNum, cMinimumMagNum(x, y))
#else
#define MATH_C23_EXTREMA(X)
#endif

template <class T> T cJn(int n, T x) {
  if constexpr (std::is_same_v<T, float>)
    return ::jnf(n, x);
  else if constexpr (std::is_same_v<T, double>)
    return ::jn(n, x);
  else
    return ::jnl(n, x);
}

template <class T> T cYn(int n, T x) {
  if constexpr (std::is_same_v<T, float>)
    return ::ynf(n, x);
  else if constexpr (std::is_same_v<T, double>)
    return ::yn(n, x);
  else
    return ::ynl(n, x);
}

template <class T> T integerPower(T x, int n) {
  if constexpr (std::is_same_v<T, float>)
    return __builtin_powif(x, n);
  else
    return __builtin_powi(x, n);
}

/// C leaves the conversion of a value that does not fit unspecified.
template <class T> T fitting(T x) { return std::fabs(x) < T(0x1p62) ? x : T(0); }

/// C leaves the sign of fmax(-0.0, 0.0) open.
template <class T> T withoutSignOfZero(T x) { return x == 0 ? T(0) : x; }

/// The three bits of a quotient that C promises, with their sign.
template <class T> int lowBits(T remainder, int quotient) {
  return std::isnan(remainder) ? 0 : quotient % 8;
}

// X(name, expression, lowest and highest typical argument,
//   ulps allowed: NVIDIA float and double, glibc float and double, AMD)
//
// NVIDIA's are from "Mathematical Functions" in the CUDA C++ Programming Guide, and glibc's from
// "Known Maximum Errors in Math Functions" in its manual, for x86-64 (but y0 reaches 4). AMD's
// library implements OpenCL, so its bounds are those of the OpenCL C specification, which has none
// for lgamma or the Bessel functions. For those, and for the last three rows, the bounds are this
// project's.
#define MATH_ROUNDED_FUNCTIONS(X)                                                                  \
  X(Acos, std::acos(x), -1, 1, 2, 2, 1, 1, 4)                                                      \
  X(Acosh, std::acosh(x), 1, 10, 4, 3, 2, 2, 4)                                                    \
  X(Asin, std::asin(x), -1, 1, 2, 2, 1, 1, 4)                                                      \
  X(Asinh, std::asinh(x), -10, 10, 3, 3, 2, 2, 4)                                                  \
  X(Atan, std::atan(x), -10, 10, 2, 2, 1, 1, 5)                                                    \
  X(Atan2, std::atan2(x, y), -10, 10, 3, 2, 2, 1, 6)                                               \
  X(Atanh, std::atanh(x), -1, 1, 3, 2, 2, 2, 5)                                                    \
  X(Cbrt, std::cbrt(x), -10, 10, 1, 1, 1, 4, 2)                                                    \
  X(Cos, std::cos(x), -100, 100, 2, 2, 1, 1, 4)                                                    \
  X(Cosh, std::cosh(x), -10, 10, 2, 1, 2, 2, 4)                                                    \
  X(Erf, std::erf(x), -6, 6, 2, 2, 1, 1, 16)                                                       \
  X(Erfc, std::erfc(x), -6, 28, 4, 5, 3, 5, 16)                                                    \
  X(Exp, std::exp(x), -110, 90, 2, 1, 1, 1, 3)                                                     \
  X(Exp10, cExp10(x), -50, 40, 2, 1, 1, 2, 3)                                                      \
  X(Exp2, std::exp2(x), -160, 130, 2, 1, 1, 1, 3)                                                  \
  X(Expm1, std::expm1(x), -5, 5, 1, 1, 1, 1, 3)                                                    \
  X(Hypot, std::hypot(x, y), -10, 10, 3, 2, 1, 1, 4)                                               \
  X(Lgamma, std::lgamma(x), -30, 30, 6, 4, 7, 4, 16)                                               \
  X(LgammaR, cLgammaR(x, &integer), -30, 30, 6, 4, 7, 4, 16)                                       \
  X(Log, std::log(x), 0, 4, 1, 1, 1, 1, 3)                                                         \
  X(Log10, std::log10(x), 0, 4, 2, 1, 2, 2, 3)                                                     \
  X(Log1p, std::log1p(x), -1, 4, 1, 1, 1, 1, 2)                                                    \
  X(Log2, std::log2(x), 0, 4, 1, 1, 1, 2, 3)                                                       \
  X(Pow, std::pow(x, y), -5, 25, 4, 2, 1, 1, 16)                                                   \
  X(PowWhole, std::pow(x, T(n % 4096)), -5, 5, 4, 2, 1, 1, 16)                                     \
  X(Sin, std::sin(x), -100, 100, 2, 2, 1, 1, 4)                                                    \
  X(SincosSine, (cSincos(x, &real, &y), real), -100, 100, 2, 2, 1, 1, 4)                           \
  X(SincosCosine, (cSincos(x, &y, &real), real), -100, 100, 2, 2, 1, 1, 4)                         \
  X(Sinh, std::sinh(x), -10, 10, 3, 2, 2, 2, 4)                                                    \
  X(Tan, std::tan(x), -100, 100, 4, 2, 1, 1, 5)                                                    \
  X(Tanh, std::tanh(x), -5, 5, 2, 1, 2, 2, 5)                                                      \
  X(Tgamma, std::tgamma(x), -40, 40, 5, 10, 8, 9, 16)                                              \
  X(J0, cJ0(x), -12, 12, 9, 7, 9, 3, 16)                                                           \
  X(J1, cJ1(x), -12, 12, 9, 7, 9, 4, 16)                                                           \
  X(Y0, cY0(x), 0, 12, 9, 7, 9, 4, 16)                                                             \
  X(Y1, cY1(x), 0, 12, 9, 7, 9, 6, 16)                                                             \
  X(Jn, cJn(n % 128, x), -50, 50, 64, 64, 64, 64, 64)                                              \
  X(Yn, cYn(n % 128, x), 0, 50, 64, 64, 64, 64, 64)                                                \
  X(Hypot3, std::hypot(x, y, z), -10, 10, 3, 3, 3, 3, 3)

// X(name, expression): the device must give the very bits that the host gives.
#define MATH_EXACT_FUNCTIONS(X)                                                                    \
  X(Divide, x / y)                                                                                 \
  X(Sqrt, std::sqrt(x))                                                                            \
  X(Fma, std::fma(x, y, z))                                                                        \
  X(Fabs, std::fabs(x))                                                                            \
  X(Copysign, std::copysign(x, y))                                                                 \
  X(Fdim, std::fdim(x, y))                                                                         \
  X(Fmax, withoutSignOfZero(std::fmax(x, y)))                                                      \
  X(Fmin, withoutSignOfZero(std::fmin(x, y)))                                                      \
  X(Ceil, std::ceil(x))                                                                            \
  X(Floor, std::floor(x))                                                                          \
  X(Trunc, std::trunc(x))                                                                          \
  X(Round, std::round(x))                                                                          \
  X(Roundeven, cRoundeven(x))                                                                      \
  X(Rint, std::rint(x))                                                                            \
  X(Nearbyint, std::nearbyint(x))                                                                  \
  X(Lrint, std::lrint(fitting(x)))                                                                 \
  X(Llrint, std::llrint(fitting(x)))                                                               \
  X(Lround, std::lround(fitting(x)))                                                               \
  X(Llround, std::llround(fitting(x)))                                                             \
  X(Fmod, std::fmod(x, y))                                                                         \
  X(Remainder, std::remainder(x, y))                                                               \
  X(Remquo, std::remquo(x, y, &integer))                                                           \
  X(RemquoQuotient, (real = std::remquo(x, y, &integer), lowBits(real, integer)))                  \
  X(Modf, std::modf(x, &real))                                                                     \
  X(ModfWhole, (y = std::modf(x, &real), real))                                                    \
  X(Frexp, std::frexp(x, &integer))                                                                \
  X(FrexpExponent, (real = std::frexp(x, &integer), std::isfinite(x) ? integer : 0))               \
  X(Ldexp, std::ldexp(x, n))                                                                       \
  X(Scalbn, std::scalbn(x, n))                                                                     \
  X(Scalbln, std::scalbln(x, n % 3 == 0 ? n * (1L << 32) : n))                                     \
  X(Logb, std::logb(x))                                                                            \
  X(Ilogb, std::ilogb(x))                                                                          \
  X(Llogb, cLlogb(x))                                                                              \
  X(Nextafter, std::nextafter(x, y))                                                               \
  X(Nextup, cNextup(x))                                                                            \
  X(Nextdown, cNextdown(x))                                                                        \
  X(LgammaSign, (cLgammaR(x, &integer), integer))                                                  \
  X(Powi, integerPower(x, n))                                                                      \
  X(Nan, n % 2 == 0 ? std::nan("") : std::nanf(""))                                                \
  X(Lerp, std::lerp(T(n % 64), T(n % 7), T(n % 9) / 4))                                            \
  X(Fpclassify, std::fpclassify(x))                                                                \
  X(Classes, std::isnan(x) + 2 * std::isinf(x) + 4 * std::isfinite(x) + 8 * std::isnormal(x) +     \
                 16 * std::signbit(x))                                                             \
  X(Comparisons, std::isless(x, y) + 2 * std::islessequal(x, y) + 4 * std::isgreater(x, y) +       \
                     8 * std::isgreaterequal(x, y) + 16 * std::islessgreater(x, y) +               \
                     32 * std::isunordered(x, y))                                                  \
  X(Abs, std::abs(n % 999) + std::labs(n % 99) + std::llabs(n % 9) + std::imaxabs(n % 5))          \
  X(Div,                                                                                           \
    std::div(n, 7).quot + std::ldiv(n, -5).rem + std::lldiv(n, 3).quot + std::imaxdiv(n, 11).rem)  \
  MATH_C23_EXTREMA(X)

#define MATH_ENUMERATOR(name, ...) name,
enum class Rounded { MATH_ROUNDED_FUNCTIONS(MATH_ENUMERATOR) };
enum class Exact { MATH_EXACT_FUNCTIONS(MATH_ENUMERATOR) };

#define MATH_CASE(name, expression, ...)                                                           \
  case decltype(function)::name:                                                                   \
    return static_cast<T>(expression);

template <class T> T evaluate(Rounded function, T x, T y, T z, int n) {
  T real = 0;
  int integer = 0;
  switch (function) { MATH_ROUNDED_FUNCTIONS(MATH_CASE) }
  return 0;
}

template <class T> T evaluate(Exact function, T x, T y, T z, int n) {
  T real = 0;
  int integer = 0;
  switch (function) { MATH_EXACT_FUNCTIONS(MATH_CASE) }
  return 0;
}

} // namespace mathtest
