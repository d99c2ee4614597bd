// The real functions of <math.h>, and the integer arithmetic of <stdlib.h>, for GPUs.
//
// A function comes from one of three places: the vendor's library (libdevice or ocml), an LLVM
// intrinsic that both back ends lower exactly, or the code below, where a vendor lacks the function
// or gives a special case another answer than glibc does on the host. None sets errno or signgam.

#include "codegen/devicelib/math/real.h"

#include <vendor_math.h>

using namespace gpuc::devicelib;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.

// Expands `define(T, suffix, arguments...)` for both types; `suffix` ends the C name.
#define FOR_BOTH_TYPES(define, ...)                                                                \
  define(float, f __VA_OPT__(, ) __VA_ARGS__) define(double, __VA_OPT__(, ) __VA_ARGS__)

#define VENDOR_UNARY(T, suffix, name)                                                              \
  T VENDOR(name, suffix)(T);                                                                       \
  T name##suffix(T x) { return VENDOR(name, suffix)(x); }

#define VENDOR_BINARY(T, suffix, name)                                                             \
  T VENDOR(name, suffix)(T, T);                                                                    \
  T name##suffix(T x, T y) { return VENDOR(name, suffix)(x, y); }

#define VENDOR_SCALING(T, suffix, name)                                                            \
  T VENDOR(name, suffix)(T, int);                                                                  \
  T name##suffix(T x, int n) { return VENDOR(name, suffix)(x, n); }

#define INTRINSIC_UNARY(T, suffix, name)                                                           \
  T name##suffix(T x) { return __builtin_##name##suffix(x); }

#define INTRINSIC_BINARY(T, suffix, name)                                                          \
  T name##suffix(T x, T y) { return __builtin_##name##suffix(x, y); }

extern "C" {

FOR_BOTH_TYPES(VENDOR_UNARY, acos)
FOR_BOTH_TYPES(VENDOR_UNARY, acosh)
FOR_BOTH_TYPES(VENDOR_UNARY, asin)
FOR_BOTH_TYPES(VENDOR_UNARY, asinh)
FOR_BOTH_TYPES(VENDOR_UNARY, atan)
FOR_BOTH_TYPES(VENDOR_UNARY, atanh)
FOR_BOTH_TYPES(VENDOR_UNARY, cbrt)
FOR_BOTH_TYPES(VENDOR_UNARY, cos)
FOR_BOTH_TYPES(VENDOR_UNARY, cosh)
FOR_BOTH_TYPES(VENDOR_UNARY, erf)
FOR_BOTH_TYPES(VENDOR_UNARY, erfc)
FOR_BOTH_TYPES(VENDOR_UNARY, exp)
FOR_BOTH_TYPES(VENDOR_UNARY, exp10)
FOR_BOTH_TYPES(VENDOR_UNARY, exp2)
FOR_BOTH_TYPES(VENDOR_UNARY, expm1)
FOR_BOTH_TYPES(VENDOR_UNARY, j0)
FOR_BOTH_TYPES(VENDOR_UNARY, j1)
FOR_BOTH_TYPES(VENDOR_UNARY, lgamma)
FOR_BOTH_TYPES(VENDOR_UNARY, log)
FOR_BOTH_TYPES(VENDOR_UNARY, log10)
FOR_BOTH_TYPES(VENDOR_UNARY, log1p)
FOR_BOTH_TYPES(VENDOR_UNARY, log2)
FOR_BOTH_TYPES(VENDOR_UNARY, logb)
FOR_BOTH_TYPES(VENDOR_UNARY, sin)
FOR_BOTH_TYPES(VENDOR_UNARY, sinh)
FOR_BOTH_TYPES(VENDOR_UNARY, tan)
FOR_BOTH_TYPES(VENDOR_UNARY, tanh)
FOR_BOTH_TYPES(VENDOR_UNARY, tgamma)
FOR_BOTH_TYPES(VENDOR_UNARY, y0)
FOR_BOTH_TYPES(VENDOR_UNARY, y1)

FOR_BOTH_TYPES(VENDOR_BINARY, atan2)
FOR_BOTH_TYPES(VENDOR_BINARY, fdim)
FOR_BOTH_TYPES(VENDOR_BINARY, fmod)
FOR_BOTH_TYPES(VENDOR_BINARY, hypot)
FOR_BOTH_TYPES(VENDOR_BINARY, pow)
FOR_BOTH_TYPES(VENDOR_BINARY, remainder)

FOR_BOTH_TYPES(VENDOR_SCALING, ldexp)
FOR_BOTH_TYPES(VENDOR_SCALING, scalbn)

FOR_BOTH_TYPES(INTRINSIC_UNARY, ceil)
FOR_BOTH_TYPES(INTRINSIC_UNARY, fabs)
FOR_BOTH_TYPES(INTRINSIC_UNARY, floor)
FOR_BOTH_TYPES(INTRINSIC_UNARY, nearbyint)
FOR_BOTH_TYPES(INTRINSIC_UNARY, rint)
FOR_BOTH_TYPES(INTRINSIC_UNARY, round)
FOR_BOTH_TYPES(INTRINSIC_UNARY, roundeven)
FOR_BOTH_TYPES(INTRINSIC_UNARY, sqrt)
FOR_BOTH_TYPES(INTRINSIC_UNARY, trunc)

FOR_BOTH_TYPES(INTRINSIC_BINARY, copysign)
FOR_BOTH_TYPES(INTRINSIC_BINARY, fmax)
FOR_BOTH_TYPES(INTRINSIC_BINARY, fmin)

// Functions with a second result. A vendor may store it only on the stack, so it goes through a
// local.

#define SECOND_RESULTS(T, suffix)                                                                  \
  T VENDOR(frexp, suffix)(T, ON_STACK(int));                                                       \
  T frexp##suffix(T x, int *exponent) {                                                            \
    int second;                                                                                    \
    const T fraction = VENDOR(frexp, suffix)(x, (ON_STACK(int))(&second));                         \
    *exponent = second;                                                                            \
    return fraction;                                                                               \
  }                                                                                                \
  T VENDOR(remquo, suffix)(T, T, ON_STACK(int));                                                   \
  T remquo##suffix(T x, T y, int *quotient) {                                                      \
    int second;                                                                                    \
    const T rest = VENDOR(remquo, suffix)(x, y, (ON_STACK(int))(&second));                         \
    *quotient = second;                                                                            \
    return rest;                                                                                   \
  }

FOR_BOTH_TYPES(SINCOS)
FOR_BOTH_TYPES(SECOND_RESULTS)

} // extern "C"

namespace {

constexpr int intMax = __INT_MAX__;
constexpr int intMin = -intMax - 1;
constexpr long longMax = __LONG_MAX__;
constexpr long longMin = -longMax - 1;

/// A value that does not fit gives the smallest `long`, as on x86-64.
template <class T> long toLong(T whole) {
  return magnitude(whole) < T(0x1p63) ? static_cast<long>(whole) : longMin;
}

/// The vendors disagree on NaN; programs compare the result with the host's FP_ILOGBNAN.
template <class T> int exponentOf(T x, T (*logb)(T)) {
  if (x == 0 || isNan(x))
    return intMin;
  return isInf(x) ? intMax : static_cast<int>(logb(x));
}

long widenExponent(int exponent) {
  if (exponent == intMin)
    return longMin;
  return exponent == intMax ? longMax : exponent;
}

int clampToInt(long n) {
  if (n < intMin)
    return intMin;
  return n > intMax ? intMax : static_cast<int>(n);
}

template <class T> T splitFraction(T x, T *whole) {
  const T truncated = __builtin_elementwise_trunc(x);
  *whole = truncated;
  return copySign(isInf(x) ? T(0) : x - truncated, x);
}

/// The gamma function is negative at -0 and on (-1, 0), (-3, -2) and so on.
template <class T> int signOfGamma(T x) {
  if (x == 0)
    return signBit(x) ? -1 : 1;
  const T below = __builtin_elementwise_floor(x);
  const bool odd = below != 2 * __builtin_elementwise_floor(below / 2);
  return x < 0 && x != below && odd ? -1 : 1;
}

template <class T> T neighbour(T x, T toward) {
  using Bits = typename Limits<T>::Bits;
  if (isNan(x) || isNan(toward))
    return x + toward;
  if (x == toward)
    return toward;
  if (x == 0)
    return copySign(__builtin_bit_cast(T, Bits{1}), toward);
  const bool outward = (x < toward) == (x > 0);
  return __builtin_bit_cast(T, __builtin_bit_cast(Bits, x) + (outward ? 1 : -1));
}

/// The order of fmaximum and fminimum, in which -0 is below +0.
template <class T> bool isBelow(T x, T y) { return x < y || (x == y && signBit(x)); }

template <class T> bool isBelowInMagnitude(T x, T y) {
  return magnitude(x) == magnitude(y) ? isBelow(x, y) : magnitude(x) < magnitude(y);
}

template <class T> T pickOrNan(T x, T y, bool second) {
  if (isNan(x) || isNan(y))
    return x + y;
  return second ? y : x;
}

template <class T> T pickNumber(T x, T y, bool second) {
  return isNan(x) || (second && !isNan(y)) ? y : x;
}

/// Multiplies in the same order as the host's run-time library, so the bits are the same.
template <class T> T integerPower(T base, int n) {
  T product = 1;
  for (int rest = n; rest != 0; rest /= 2) {
    if (rest % 2 != 0)
      product *= base;
    base *= base;
  }
  return n < 0 ? 1 / product : product;
}

} // namespace

#define OWN_FUNCTIONS(T, suffix)                                                                   \
  T fma##suffix(T x, T y, T z) { return fusedMultiplyAdd(x, y, z); }                               \
  T modf##suffix(T x, T *whole) { return splitFraction(x, whole); }                                \
  T nan##suffix(const char *) { return notANumber<T>; }                                            \
  T scalbln##suffix(T x, long n) { return scalbn(x, clampToInt(n)); }                              \
  int ilogb##suffix(T x) { return exponentOf(x, logb##suffix); }                                   \
  long llogb##suffix(T x) { return widenExponent(ilogb(x)); }                                      \
  long lrint##suffix(T x) { return toLong(rint##suffix(x)); }                                      \
  long lround##suffix(T x) { return toLong(round##suffix(x)); }                                    \
  long long llrint##suffix(T x) { return lrint##suffix(x); }                                       \
  long long llround##suffix(T x) { return lround##suffix(x); }                                     \
  T nextafter##suffix(T x, T toward) { return neighbour(x, toward); }                              \
  T nextup##suffix(T x) { return neighbour(x, infinity<T>); }                                      \
  T nextdown##suffix(T x) { return neighbour(x, -infinity<T>); }                                   \
  T fmaximum##suffix(T x, T y) { return pickOrNan(x, y, isBelow(x, y)); }                          \
  T fminimum##suffix(T x, T y) { return pickOrNan(x, y, isBelow(y, x)); }                          \
  T fmaximum_num##suffix(T x, T y) { return pickNumber(x, y, isBelow(x, y)); }                     \
  T fminimum_num##suffix(T x, T y) { return pickNumber(x, y, isBelow(y, x)); }                     \
  T fmaximum_mag##suffix(T x, T y) { return pickOrNan(x, y, isBelowInMagnitude(x, y)); }           \
  T fminimum_mag##suffix(T x, T y) { return pickOrNan(x, y, isBelowInMagnitude(y, x)); }           \
  T fmaximum_mag_num##suffix(T x, T y) { return pickNumber(x, y, isBelowInMagnitude(x, y)); }      \
  T fminimum_mag_num##suffix(T x, T y) { return pickNumber(x, y, isBelowInMagnitude(y, x)); }      \
  T lgamma##suffix##_r(T x, int *sign) {                                                           \
    *sign = signOfGamma(x);                                                                        \
    return lgamma##suffix(x);                                                                      \
  }

// `Result` has the members of div_t, ldiv_t or lldiv_t, and so their calling convention.
#define INTEGER_FUNCTIONS(T, prefix, Result)                                                       \
  struct Result {                                                                                  \
    T quot, rem;                                                                                   \
  };                                                                                               \
  T prefix##abs(T n) { return n < 0 ? -n : n; }                                                    \
  Result prefix##div(T n, T d) { return {n / d, n % d}; }

// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

FOR_BOTH_TYPES(OWN_FUNCTIONS)

INTEGER_FUNCTIONS(int, , IntDivision)
INTEGER_FUNCTIONS(long, l, LongDivision)
INTEGER_FUNCTIONS(long long, ll, LongLongDivision)
INTEGER_FUNCTIONS(long, imax, IntMaxDivision)

float __powisf2(float base, int n) { return integerPower(base, n); }
double __powidf2(double base, int n) { return integerPower(base, n); }

} // extern "C"
