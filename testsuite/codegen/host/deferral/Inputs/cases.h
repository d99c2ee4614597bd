// A program of named cases, which check_cases.py runs one at a time.
#pragma once

#include <gpuc/gpuc.hpp>

#include <cstdio>
#include <cstring>
#include <numeric>
#include <vector>

using Vector = std::vector<double>;

/// check_cases.py counts bytes in arrays of this many doubles.
inline constexpr int n = 128 * 128;

/// The optimiser cannot know the result.
[[gnu::noinline]] inline int opaque(int value) {
  asm("" : "+r"(value));
  return value;
}

/// Small integers, so that a sum is exact in any order.
[[gnu::noinline]] inline Vector ramp() {
  Vector values(n);
  for (int i = 0; i < n; ++i)
    values[i] = i % 17;
  return values;
}

[[gnu::noinline]] inline void show(const Vector &values) {
  double sum = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    sum += values[i] * static_cast<double>(1 + i % 7);
  std::printf("%.8g\n", sum);
}

[[gnu::always_inline]] inline void increment(Vector &u) {
  gpuc::parallel_for(u.size(), [&](std::size_t i) { u[i] += 1; });
}

struct Case {
  const char *name;
  void (*run)();
};

/// Without an argument, it lists the names.
inline int runCases(int argc, char **argv, std::initializer_list<Case> cases) {
  for (const Case &each : cases) {
    if (argc == 1)
      std::puts(each.name);
    else if (std::strcmp(argv[1], each.name) == 0)
      each.run();
  }
  return 0;
}

#define CASE(name) Case(#name, name)
