// The spaces and divisors on which kernels that divide their index are tried.
#pragma once

#include <cstdint>
#include <cstdio>
#include <limits>
#include <type_traits>
#include <vector>

using Word = std::uint64_t;

inline int failures = 0;

Word mix(auto... parts) {
  Word all = 0;
  ((all = all * 0x9e3779b97f4a7c15 + static_cast<Word>(parts)), ...);
  return all;
}

void expect(bool holds, const char *name, auto lower, auto count, auto n) {
  if (holds)
    return;
  ++failures;
  std::printf("%s is wrong for %ld items from %ld, with n = %ld, in %zu bytes\n", name,
              static_cast<long>(count), static_cast<long>(lower), static_cast<long>(n), sizeof n);
}

/// Calls `check` with each lower bound and each divisor.
template <class Index> void forEachCase(Index count, auto check) {
  constexpr Index most = std::numeric_limits<Index>::max();
  std::vector<Index> lowers{0, 37, (1 << 30) + 5};
  std::vector<Index> lengths{1, 2, 7, 16, 100, 257, count / 4, count + 9, most / 2, most};
  if constexpr (std::is_signed_v<Index>) {
    lowers.insert(lowers.end(), {-1234, -2 * count});
    lengths.insert(lengths.end(), {-1, -100});
  }
  if constexpr (sizeof(Index) == 8) {
    lowers.push_back((Index{1} << 32) - 500);
    lengths.push_back((Index{1} << 32) + 100);
  }
  for (const Index lower : lowers)
    for (const Index n : lengths)
      check(lower, count, n);
  check(most / 2 - count, count, Index{100});
  check(Index{0}, Index{5}, Index{100});
}
