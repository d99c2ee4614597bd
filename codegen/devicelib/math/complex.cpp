// The functions of <complex.h>, and the multiplication and division that Clang calls, for GPUs.
//
// libdevice has none of them, so one implementation serves both vendors. It needs only real C
// functions, which lets the tests run it on the host too. Infinities, NaNs and signed zeros follow
// Annex G of the C standard; the inverse functions use the formulas of W. Kahan's "Branch Cuts for
// Complex Elementary Functions". The file relies on -ffp-contract=off.

#include "codegen/devicelib/math/real.h"

using namespace gpuc::devicelib;

namespace {

template <class T> constexpr T ln2 = static_cast<T>(0.693147180559945309417232);
template <class T> constexpr T halfPi = static_cast<T>(1.570796326794896619231322);

template <class T> struct Complex {
  T re, im;

  [[nodiscard]] bool isInfinite() const { return isInf(re) || isInf(im); }
  [[nodiscard]] bool hasNan() const { return isNan(re) || isNan(im); }
  [[nodiscard]] T largerPart() const { return largerMagnitude(re, im); }
  [[nodiscard]] Complex times(T factor) const { return {re * factor, im * factor}; }
  [[nodiscard]] Complex scaled(int n) const { return {scalbn(re, n), scalbn(im, n)}; }

  /// The mirror image in the diagonal, which turns an odd hyperbolic function into its circular
  /// twin: sin(z) = sinh(z.mirrored()).mirrored().
  [[nodiscard]] Complex mirrored() const { return {im, re}; }

  /// Whether 1 is lost in rounding beside this number.
  [[nodiscard]] bool isHuge() const { return largerPart() > 1 / Limits<T>::epsilon; }

  /// For an infinity, a finite number that points the same way; for others, NaN parts become 0.
  [[nodiscard]] Complex direction() const {
    if (isInfinite())
      return {copySign(T(isInf(re)), re), copySign(T(isInf(im)), im)};
    return {isNan(re) ? T(0) : re, isNan(im) ? T(0) : im};
  }
};

template <class T> Complex<T> plainProduct(Complex<T> z, Complex<T> w) {
  return {z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re};
}

template <class T> Complex<T> timesConjugate(Complex<T> z, Complex<T> w) {
  return plainProduct(z, {w.re, -w.im});
}

template <class T> Complex<T> multiply(Complex<T> z, Complex<T> w) {
  const Complex<T> product = plainProduct(z, w);
  if (!isNan(product.re) || !isNan(product.im))
    return product;
  const bool infinite = z.isInfinite() || w.isInfinite() || isInf(z.largerPart() * w.largerPart());
  return infinite ? plainProduct(z.direction(), w.direction()).times(infinity<T>) : product;
}

template <class T> Complex<T> plainQuotient(Complex<T> z, Complex<T> w) {
  const Complex<T> numerator = timesConjugate(z, w);
  const T denominator = w.re * w.re + w.im * w.im;
  return {numerator.re / denominator, numerator.im / denominator};
}

/// Whether products of two such numbers are far from overflow and underflow.
template <class T> bool isModerate(Complex<T> z) {
  constexpr T bound = sizeof(T) == sizeof(float) ? T(0x1p30F) : T(0x1p250);
  return z.largerPart() > 1 / bound && z.largerPart() < bound;
}

template <class T> Complex<T> divide(Complex<T> z, Complex<T> w) {
  if (isModerate(z) && isModerate(w))
    return plainQuotient(z, w);
  if (w.re == 0 && w.im == 0)
    return z.times(copySign(infinity<T>, w.re));
  if (w.isInfinite() && !z.isInfinite() && !z.hasNan()) {
    const Complex<T> signs = timesConjugate(z, w.direction());
    return {copySign(T(0), signs.re), copySign(T(0), signs.im)};
  }
  if (w.isInfinite() || w.hasNan() || (z.hasNan() && !z.isInfinite()))
    return {notANumber<T>, notANumber<T>};
  if (z.isInfinite())
    return timesConjugate(z.direction(), w).times(infinity<T>);

  // The dividend goes as high as it safely can, so that its smaller part survives.
  const int up = z.largerPart() == 0 ? 0 : Limits<T>::maxExponent - 5 - ilogb(z.largerPart());
  const int down = ilogb(w.largerPart());
  return plainQuotient(z.scaled(up), w.scaled(-down)).scaled(-up - down);
}

template <class T> Complex<T> complexSqrt(Complex<T> z) {
  if (isInf(z.im))
    return {infinity<T>, z.im};
  if (z.re == 0 && z.im == 0)
    return {0, z.im};

  constexpr T lift = 1 / Limits<T>::epsilon;
  T scale = 1;
  if (z.largerPart() > Limits<T>::max / 4)
    scale = T(0.5);
  else if (z.largerPart() < Limits<T>::min * 4)
    scale = lift;
  const Complex<T> safe = z.times(scale * scale);
  const T major = squareRoot((magnitude(safe.re) + hypot(safe.re, safe.im)) / 2) / scale;
  const T minor = magnitude(z.im) / (2 * major);
  if (z.re < 0)
    return {minor, copySign(major, z.im)};
  return {major, copySign(minor, z.im)};
}

/// Returns the rounded sum, and adds what rounding lost to `lost`.
template <class T> T addExactly(T x, T y, T &lost) {
  const T sum = x + y;
  const T fromY = sum - x;
  lost += (x - (sum - fromY)) + (y - fromY);
  return sum;
}

/// re² + im² - 1, accurate even on the unit circle.
template <class T> T normMinusOne(Complex<T> z) {
  const T reSquared = z.re * z.re;
  const T imSquared = z.im * z.im;
  T lost = 0;
  const T high = addExactly(addExactly(reSquared, imSquared, lost), T(-1), lost);
  const T carried = lost;
  lost = 0;
  const T tails = addExactly(fusedMultiplyAdd(z.re, z.re, -reSquared),
                             fusedMultiplyAdd(z.im, z.im, -imSquared), lost);
  return ((high + carried) + tails) + lost;
}

template <class T> T logOfModulus(Complex<T> z) {
  if (z.isInfinite())
    return infinity<T>;
  if (z.hasNan())
    return notANumber<T>;
  const T larger = z.largerPart();
  if (larger == 0)
    return -infinity<T>;
  if (larger > T(0.5) && larger < 2)
    return log1p(normMinusOne(z)) / 2;
  const T ratio = (magnitude(z.re) == larger ? z.im : z.re) / larger;
  return log(larger) + log1p(ratio * ratio) / 2;
}

template <class T> Complex<T> complexLog(Complex<T> z) {
  return {logOfModulus(z), atan2(z.im, z.re)};
}

template <class T> Complex<T> onUnitCircle(T angle) {
  Complex<T> point;
  sincos(angle, &point.im, &point.re);
  return point;
}

/// z * factor * exp(x), which can be finite when exp(x) is not.
template <class T> Complex<T> timesExp(Complex<T> z, T factor, T x) {
  constexpr T step = Limits<T>::maxLog;
  // After two steps, a third exponential that overflows would overflow any product.
  for (int steps = 0; steps < 2 && x > step; ++steps) {
    z = z.times(exp(step) * factor);
    factor = 1;
    x -= step;
  }
  return z.times(exp(x) * factor);
}

template <class T> Complex<T> complexExp(Complex<T> z) {
  if (z.im == 0)
    return {exp(z.re), z.im};
  if (isInf(z.re) && !isFinite(z.im))
    return z.re < 0 ? Complex<T>{0, copySign(T(0), z.im)} : Complex<T>{z.re, notANumber<T>};
  return timesExp(onUnitCircle(z.im), T(1), z.re);
}

template <class T> Complex<T> complexPow(Complex<T> base, Complex<T> exponent) {
  return complexExp(multiply(exponent, complexLog(base)));
}

/// {cosh(x) * z.re, sinh(x) * z.im}
template <class T> Complex<T> timesCoshAndSinh(Complex<T> z, T x) {
  if (magnitude(x) > Limits<T>::maxLog)
    return timesExp<T>({z.re, x < 0 ? -z.im : z.im}, T(0.5), magnitude(x));
  return {cosh(x) * z.re, sinh(x) * z.im};
}

template <class T> Complex<T> complexCosh(Complex<T> z) {
  if (z.im == 0)
    return {cosh(z.re), signBit(z.re) ? -z.im : z.im};
  if (!isFinite(z.im))
    return {isInf(z.re) ? infinity<T> : notANumber<T>, z.re == 0 ? T(0) : notANumber<T>};
  return timesCoshAndSinh(onUnitCircle(z.im), z.re);
}

template <class T> Complex<T> complexSinh(Complex<T> z) {
  if (z.im == 0)
    return {sinh(z.re), z.im};
  if (!isFinite(z.im))
    return {z.re == 0 || isInf(z.re) ? z.re : notANumber<T>, notANumber<T>};
  return timesCoshAndSinh(onUnitCircle(z.im).mirrored(), z.re).mirrored();
}

template <class T> Complex<T> complexTanh(Complex<T> z) {
  if (z.im == 0)
    return {tanh(z.re), z.im};
  if (!isFinite(z.im)) {
    if (isInf(z.re))
      return {copySign(T(1), z.re), copySign(T(0), z.im)};
    return {z.re == 0 ? z.re : notANumber<T>, notANumber<T>};
  }
  const auto [cosine, sine] = onUnitCircle(z.im);
  // Here exp(-2|re|) is lost beside 1.
  if (magnitude(z.re) > Limits<T>::digits * T(0.5))
    return {copySign(T(1), z.re), 4 * sine * cosine * exp(-2 * magnitude(z.re))};
  const T stretch = sinh(z.re);
  const T denominator = stretch * stretch + cosine * cosine;
  return {stretch * cosh(z.re) / denominator, sine * cosine / denominator};
}

/// The real parts of asin(z) and acos(z), and the imaginary part of asin(z), which is minus that of
/// acos(z). Inlining drops the part that a caller does not use.
template <class T> struct Arcs {
  T sine, cosine, im;
};

template <class T> [[gnu::always_inline]] inline Arcs<T> arcsOf(Complex<T> z) {
  if (z.isHuge())
    return {atan2(z.re, magnitude(z.im)), atan2(magnitude(z.im), z.re),
            copySign(logOfModulus(z) + ln2<T>, z.im)};
  if (z.re == 0 && isNan(z.im))
    return {z.re, halfPi<T>, z.im};
  const Complex<T> below = complexSqrt<T>({1 - z.re, -z.im});
  const Complex<T> above = complexSqrt<T>({1 + z.re, z.im});
  return {atan2(z.re, plainProduct(below, above).re), 2 * atan2(below.re, above.re),
          asinh(timesConjugate(above, below).im)};
}

template <class T> Complex<T> complexAsin(Complex<T> z) {
  const Arcs<T> arcs = arcsOf(z);
  return {arcs.sine, arcs.im};
}

template <class T> Complex<T> complexAcos(Complex<T> z) {
  const Arcs<T> arcs = arcsOf(z);
  return {arcs.cosine, -arcs.im};
}

template <class T> Complex<T> complexAcosh(Complex<T> z) {
  const Complex<T> arc = complexAcos(z);
  return {magnitude(arc.im), copySign(arc.re, z.im)};
}

template <class T> Complex<T> complexAtanh(Complex<T> z) {
  if (z.isInfinite())
    return {copySign(T(0), z.re), isNan(z.im) ? z.im : copySign(halfPi<T>, z.im)};
  if (z.hasNan())
    return {z.re == 0 ? z.re : notANumber<T>, notANumber<T>};
  if (z.isHuge()) {
    const T larger = z.largerPart();
    const Complex<T> unit{z.re / larger, z.im / larger};
    return {unit.re / (unit.re * unit.re + unit.im * unit.im) / larger, copySign(halfPi<T>, z.im)};
  }
  const T x = magnitude(z.re);
  const bool nearPole = x == 1 && magnitude(z.im) < Limits<T>::epsilon;
  const T re = nearPole ? (ln2<T> - log(magnitude(z.im))) / 2
                        : log1p(4 * x / ((1 - x) * (1 - x) + z.im * z.im)) / 4;
  // Subtracting from 0 keeps the zero at the pole positive, which negation would not.
  return {copySign(re, z.re), atan2(2 * z.im, 0 - normMinusOne(z)) / 2};
}

template <class T> Complex<T> complexProj(Complex<T> z) {
  return z.isInfinite() ? Complex<T>{infinity<T>, copySign(T(0), z.im)} : z;
}

Complex<float> fromC(_Complex float z) { return {__real__ z, __imag__ z}; }
Complex<double> fromC(_Complex double z) { return {__real__ z, __imag__ z}; }
template <class T> auto toC(Complex<T> z) { return __builtin_complex(z.re, z.im); }

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.

#define COMPLEX_FUNCTION(T, name, function)                                                        \
  _Complex T name(_Complex T z) { return toC(function(fromC(z))); }

#define MIRRORED_FUNCTION(T, name, function)                                                       \
  _Complex T name(_Complex T z) { return toC(function(fromC(z).mirrored()).mirrored()); }

#define C_INTERFACE(T, suffix, mode)                                                               \
  _Complex T __mul##mode##3(T a, T b, T c, T d) { return toC(multiply<T>({a, b}, {c, d})); }       \
  _Complex T __div##mode##3(T a, T b, T c, T d) { return toC(divide<T>({a, b}, {c, d})); }         \
  T creal##suffix(_Complex T z) { return __real__ z; }                                             \
  T cimag##suffix(_Complex T z) { return __imag__ z; }                                             \
  T cabs##suffix(_Complex T z) { return hypot(__real__ z, __imag__ z); }                           \
  T carg##suffix(_Complex T z) { return atan2(__imag__ z, __real__ z); }                           \
  _Complex T conj##suffix(_Complex T z) { return toC<T>({__real__ z, -__imag__ z}); }              \
  _Complex T ccos##suffix(_Complex T z) { return toC(complexCosh<T>({-__imag__ z, __real__ z})); } \
  _Complex T cpow##suffix(_Complex T z, _Complex T w) {                                            \
    return toC(complexPow(fromC(z), fromC(w)));                                                    \
  }                                                                                                \
  COMPLEX_FUNCTION(T, cacos##suffix, complexAcos)                                                  \
  COMPLEX_FUNCTION(T, cacosh##suffix, complexAcosh)                                                \
  COMPLEX_FUNCTION(T, casin##suffix, complexAsin)                                                  \
  COMPLEX_FUNCTION(T, catanh##suffix, complexAtanh)                                                \
  COMPLEX_FUNCTION(T, ccosh##suffix, complexCosh)                                                  \
  COMPLEX_FUNCTION(T, cexp##suffix, complexExp)                                                    \
  COMPLEX_FUNCTION(T, clog##suffix, complexLog)                                                    \
  COMPLEX_FUNCTION(T, cproj##suffix, complexProj)                                                  \
  COMPLEX_FUNCTION(T, csinh##suffix, complexSinh)                                                  \
  COMPLEX_FUNCTION(T, csqrt##suffix, complexSqrt)                                                  \
  COMPLEX_FUNCTION(T, ctanh##suffix, complexTanh)                                                  \
  MIRRORED_FUNCTION(T, casinh##suffix, complexAsin)                                                \
  MIRRORED_FUNCTION(T, catan##suffix, complexAtanh)                                                \
  MIRRORED_FUNCTION(T, csin##suffix, complexSinh)                                                  \
  MIRRORED_FUNCTION(T, ctan##suffix, complexTanh)

// NOLINTEND(bugprone-macro-parentheses)

extern "C" {
C_INTERFACE(float, f, sc)
C_INTERFACE(double, , dc)
}
