// Bessel functions of any integer order, from those of orders 0 and 1.
//
// ocml has no jn or yn, and libdevice's give NaN for a negative order. Both kinds obey
// f(k+1) = 2k/x f(k) - f(k-1). Run upwards, that is stable for Y, and for J while k <= x.

#include "codegen/devicelib/math/real.h"

using namespace gpuc::devicelib;

namespace {

double recurUpwards(long order, double x, double zeroth, double first) {
  if (order == 0)
    return zeroth;
  double previous = zeroth;
  double current = first;
  for (long k = 1; k < order && isFinite(current); ++k) {
    const double next = 2 * static_cast<double>(k) / x * current - previous;
    previous = current;
    current = next;
  }
  return current;
}

/// J(order) / J(base) for base >= floor(x), as a product of the ratios J(k) / J(k-1). Each ratio
/// follows from the one above it, and the error of the first guess dies out before `order`.
double decay(long base, long order, double x) {
  double ratio = 0;
  double product = 1;
  for (long k = order + 20 + static_cast<long>(10 * cbrt(x)); k > base && product != 0; --k) {
    ratio = x / (2 * static_cast<double>(k) - x * ratio);
    if (k <= order)
      product *= ratio;
  }
  return product;
}

double firstKind(long order, double x) {
  if (order <= 1 || !(x < static_cast<double>(order)))
    return isInf(x) ? 0 : recurUpwards(order, x, j0(x), j1(x));
  const auto base = static_cast<long>(x);
  return recurUpwards(base, x, j0(x), j1(x)) * decay(base, order, x);
}

long orderOf(int n) { return n < 0 ? -static_cast<long>(n) : n; }

} // namespace

extern "C" {

double jn(int n, double x) {
  const double value = firstKind(orderOf(n), magnitude(x));
  return n % 2 != 0 && (n < 0) != signBit(x) ? -value : value;
}

double yn(int n, double x) {
  const double value = x == infinity<double> ? 0 : recurUpwards(orderOf(n), x, y0(x), y1(x));
  return n % 2 != 0 && n < 0 ? -value : value;
}

float jnf(int n, float x) { return static_cast<float>(jn(n, x)); }
float ynf(int n, float x) { return static_cast<float>(yn(n, x)); }

} // extern "C"
