// Conversions between 128-bit integers and floating point, which no GPU's back end has.
#include "abi/kernel_abi.h"

namespace {

using gpuc::abi::U64;
using U128 = unsigned __int128;

template <class Real> Real fromUnsigned(U128 value) {
  const auto high = static_cast<U64>(value >> 64);
  if (high == 0)
    return static_cast<Real>(static_cast<U64>(value));
  // The dropped bits only decide a tie, so one bit can stand for all of them.
  const int shift = 64 - __builtin_clzll(high);
  const U64 top = static_cast<U64>(value >> shift) | (value << (128 - shift) != 0 ? 1 : 0);
  return static_cast<Real>(top) * static_cast<Real>(U64{1} << (shift - 1)) * 2;
}

template <class Real> Real fromSigned(__int128 value) {
  const Real size = fromUnsigned<Real>(value < 0 ? -static_cast<U128>(value) : value);
  return value < 0 ? -size : size;
}

} // namespace

extern "C" {

double __gpuc_u128_to_f64(U128 value) { return fromUnsigned<double>(value); }
float __gpuc_u128_to_f32(U128 value) { return fromUnsigned<float>(value); }
double __gpuc_i128_to_f64(__int128 value) { return fromSigned<double>(value); }
float __gpuc_i128_to_f32(__int128 value) { return fromSigned<float>(value); }

/// Serves both signs, since a value outside the target type's range has no defined result.
U128 __gpuc_f64_to_i128(double value) {
  const double size = __builtin_fabs(value);
  const auto high = static_cast<U64>(size * 0x1p-64);
  const auto low = static_cast<U64>(size - static_cast<double>(high) * 0x1p64);
  const U128 magnitude = U128{high} << 64 | low;
  return value < 0 ? -magnitude : magnitude;
}
}
