// The floating-point environment in which the CPU runs kernels.
#pragma once

#include <xmmintrin.h>

namespace gpuc::runtime {

/// A vector instruction also computes the lanes that a condition leaves out, so a kernel must
/// neither trap nor leave flags. No GPU does either.
class QuietArithmetic {
public:
  explicit QuietArithmetic(unsigned wanted = _mm_getcsr()) { set(wanted); }
  QuietArithmetic(const QuietArithmetic &) = delete;
  QuietArithmetic &operator=(const QuietArithmetic &) = delete;
  ~QuietArithmetic() {
    if (_mm_getcsr() != modes)
      _mm_setcsr(modes);
  }

  static void set(unsigned wanted) {
    if (((_mm_getcsr() ^ (wanted | _MM_MASK_MASK)) & ~_MM_EXCEPT_MASK) != 0)
      _mm_setcsr(wanted | _MM_MASK_MASK);
  }

private:
  unsigned modes = _mm_getcsr();
};

} // namespace gpuc::runtime
