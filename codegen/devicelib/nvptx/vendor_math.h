// How math/math.cpp calls libdevice.
#pragma once

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define VENDOR(name, suffix) __nv_##name##suffix

#define ON_STACK(T) T *

#define SINCOS(T, suffix)                                                                          \
  void VENDOR(sincos, suffix)(T, T *, T *);                                                        \
  void sincos##suffix(T x, T *sine, T *cosine) { VENDOR(sincos, suffix)(x, sine, cosine); }
// NOLINTEND(bugprone-macro-parentheses)
