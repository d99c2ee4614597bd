// Every function of <complex>, with the error allowed to it.
#pragma once

#include <complex>

namespace mathtest {

// X(name, expression, ulps allowed in each part). No vendor states bounds for these, so they are
// this project's; they hold for glibc too.
#define COMPLEX_FUNCTIONS(X)                                                                       \
  X(Abs, std::abs(z), 3)                                                                           \
  X(Arg, std::arg(z), 3)                                                                           \
  X(Conj, std::conj(z), 0)                                                                         \
  X(Proj, std::proj(z), 0)                                                                         \
  X(Sqrt, std::sqrt(z), 4)                                                                         \
  X(Exp, std::exp(z), 6)                                                                           \
  X(Log, std::log(z), 4)                                                                           \
  X(Sin, std::sin(z), 6)                                                                           \
  X(Cos, std::cos(z), 6)                                                                           \
  X(Tan, std::tan(z), 10)                                                                          \
  X(Sinh, std::sinh(z), 6)                                                                         \
  X(Cosh, std::cosh(z), 6)                                                                         \
  X(Tanh, std::tanh(z), 10)                                                                        \
  X(Asin, std::asin(z), 8)                                                                         \
  X(Acos, std::acos(z), 8)                                                                         \
  X(Atan, std::atan(z), 8)                                                                         \
  X(Asinh, std::asinh(z), 8)                                                                       \
  X(Acosh, std::acosh(z), 8)                                                                       \
  X(Atanh, std::atanh(z), 8)

// X(name, expression, error allowed): a part of these can cancel, so the error is relative to the
// result's modulus, in epsilons.
#define COMPLEX_FORMULAS(X)                                                                        \
  X(Multiply, (z * w), 2)                                                                          \
  X(Divide, z / w, 3)                                                                              \
  X(Reciprocal, T(1) / z, 3)                                                                       \
  X(Norm, std::norm(z), 2)                                                                         \
  X(Polar, std::polar(std::abs(z.real()), z.imag()), 3)                                            \
  X(Log10, std::log10(z), 4)                                                                       \
  X(Pow, std::pow(z, w), 48)                                                                       \
  X(PowOfReal, std::pow(z.real(), w), 48)                                                          \
  X(PowToReal, std::pow(z, w.real()), 48)                                                          \
  X(PowToInteger, std::pow(z, static_cast<int>(w.real())), 16)

#define COMPLEX_ENUMERATOR(name, ...) name,
enum class ComplexFunction {
  COMPLEX_FUNCTIONS(COMPLEX_ENUMERATOR) COMPLEX_FORMULAS(COMPLEX_ENUMERATOR)
};

#define COMPLEX_CASE(name, expression, ...)                                                        \
  case ComplexFunction::name:                                                                      \
    return std::complex<T>(expression);

template <class T>
std::complex<T> evaluate(ComplexFunction function, std::complex<T> z, std::complex<T> w) {
  switch (function) {
    COMPLEX_FUNCTIONS(COMPLEX_CASE)
    COMPLEX_FORMULAS(COMPLEX_CASE)
  }
  return {};
}

} // namespace mathtest
