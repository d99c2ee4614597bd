// What <cmath> and <limits> would give the device library, which has no system headers: overloads
// of the C functions, so that one template serves `float` and `double`.
#pragma once

#define GPUC_DECLARE_UNARY(name)                                                                   \
  extern "C" float name##f(float);                                                                 \
  extern "C" double name(double);                                                                  \
  inline float name(float x) { return name##f(x); }

GPUC_DECLARE_UNARY(asinh)
GPUC_DECLARE_UNARY(cbrt)
GPUC_DECLARE_UNARY(cosh)
GPUC_DECLARE_UNARY(exp)
GPUC_DECLARE_UNARY(j0)
GPUC_DECLARE_UNARY(j1)
GPUC_DECLARE_UNARY(log)
GPUC_DECLARE_UNARY(log1p)
GPUC_DECLARE_UNARY(sinh)
GPUC_DECLARE_UNARY(tanh)
GPUC_DECLARE_UNARY(y0)
GPUC_DECLARE_UNARY(y1)

#undef GPUC_DECLARE_UNARY

extern "C" {
float atan2f(float, float);
double atan2(double, double);
float hypotf(float, float);
double hypot(double, double);
int ilogbf(float);
int ilogb(double);
float scalbnf(float, int);
double scalbn(double, int);
void sincosf(float, float *, float *);
void sincos(double, double *, double *);
}

inline float atan2(float y, float x) { return atan2f(y, x); }
inline float hypot(float x, float y) { return hypotf(x, y); }
inline int ilogb(float x) { return ilogbf(x); }
inline float scalbn(float x, int n) { return scalbnf(x, n); }
inline void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }

namespace gpuc::devicelib {

template <class T> struct Limits;

template <> struct Limits<float> {
  using Bits = int;
  static constexpr int digits = __FLT_MANT_DIG__;
  static constexpr int maxExponent = __FLT_MAX_EXP__;
  static constexpr float min = __FLT_MIN__;
  static constexpr float max = __FLT_MAX__;
  static constexpr float epsilon = __FLT_EPSILON__;
  /// The largest integer whose exponential is finite.
  static constexpr float maxLog = 88;
};

template <> struct Limits<double> {
  using Bits = long long;
  static constexpr int digits = __DBL_MANT_DIG__;
  static constexpr int maxExponent = __DBL_MAX_EXP__;
  static constexpr double min = __DBL_MIN__;
  static constexpr double max = __DBL_MAX__;
  static constexpr double epsilon = __DBL_EPSILON__;
  static constexpr double maxLog = 709;
};

template <class T> inline constexpr T infinity = static_cast<T>(__builtin_inf());
template <class T> inline constexpr T notANumber = static_cast<T>(__builtin_nan(""));

template <class T> bool isNan(T x) { return __builtin_isnan(x); }
template <class T> bool isInf(T x) { return __builtin_isinf(x); }
template <class T> bool isFinite(T x) { return __builtin_isfinite(x); }
template <class T> bool signBit(T x) { return __builtin_signbit(x); }
template <class T> T magnitude(T x) { return __builtin_elementwise_abs(x); }
template <class T> T copySign(T x, T sign) { return __builtin_elementwise_copysign(x, sign); }
template <class T> T squareRoot(T x) { return __builtin_elementwise_sqrt(x); }
template <class T> T fusedMultiplyAdd(T x, T y, T z) { return __builtin_elementwise_fma(x, y, z); }

/// The larger of two magnitudes. A NaN counts only if both are NaN.
template <class T> T largerMagnitude(T x, T y) {
  return magnitude(x) > magnitude(y) || isNan(y) ? magnitude(x) : magnitude(y);
}

} // namespace gpuc::devicelib
