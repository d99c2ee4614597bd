// How math/math.cpp calls ocml.
#pragma once

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define VENDOR(name, suffix) VENDOR_##suffix(name)
#define VENDOR_f(name) __ocml_##name##_f32
#define VENDOR_(name) __ocml_##name##_f64

#define ON_STACK(T) __attribute__((address_space(5))) T *

#define SINCOS(T, suffix)                                                                          \
  T VENDOR(sincos, suffix)(T, ON_STACK(T));                                                        \
  void sincos##suffix(T x, T *sine, T *cosine) {                                                   \
    T second;                                                                                      \
    *sine = VENDOR(sincos, suffix)(x, (ON_STACK(T))(&second));                                     \
    *cosine = second;                                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)
