// The whole of libgpuc_asan.a, which comes first in the link of a program with AddressSanitizer.
// CUDA's driver cannot start while the gap in the sanitizer's shadow is reserved. This definition
// is weak, so that one of the program's own wins, and early, so that the sanitizer's does not.

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak, gnu::visibility("default")]] const char *__asan_default_options() {
  return "protect_shadow_gap=0";
}
