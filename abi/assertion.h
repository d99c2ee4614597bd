// Assertions for the invariants of the compiler and the runtime. The CMake option GPUC_ASSERTIONS
// turns them on, as the tests' build does. A condition must have no side effects.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace gpuc::abi {

#ifdef GPUC_ASSERTIONS
inline constexpr bool assertionsAreOn = true;
#else
inline constexpr bool assertionsAreOn = false;
#endif

[[noreturn, gnu::cold]] inline void failAssertion(const char *file, int line, const char *rule) {
  std::fprintf(stderr, "gpuc: internal error at %s:%d: expected that %s\n", file, line, rule);
  std::abort();
}

} // namespace gpuc::abi

/// `rule` says in words what the condition checks, as in "a stream has one owner".
#define GPUC_ASSERT(condition, rule)                                                               \
  (!::gpuc::abi::assertionsAreOn || (condition)                                                    \
       ? void()                                                                                    \
       : ::gpuc::abi::failAssertion(__FILE__, __LINE__, rule))
