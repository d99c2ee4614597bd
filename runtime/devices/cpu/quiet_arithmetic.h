// The floating-point environment in which the CPU runs kernels.
#pragma once

#include <xmmintrin.h>

namespace gpuc::runtime {

/// A vector instruction also computes the lanes that a condition leaves out, so a kernel must
/// neither trap nor leave flags. No GPU does either.
class QuietArithmetic {
public:
  QuietArithmetic() { change(modes, modes); }
  explicit QuietArithmetic(unsigned wanted) { change(modes, wanted); }
  QuietArithmetic(const QuietArithmetic &) = delete;
  QuietArithmetic &operator=(const QuietArithmetic &) = delete;
  ~QuietArithmetic() {
    if (_mm_getcsr() != modes)
      _mm_setcsr(modes);
  }

  static void set(unsigned wanted) { change(_mm_getcsr(), wanted); }

private:
  static void change(unsigned now, unsigned wanted) {
    if (((now ^ (wanted | _MM_MASK_MASK)) & ~_MM_EXCEPT_MASK) != 0)
      _mm_setcsr(wanted | _MM_MASK_MASK);
  }

  unsigned modes = _mm_getcsr();
};

} // namespace gpuc::runtime
