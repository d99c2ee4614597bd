// What is measured, and what each contender provides.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#ifdef __CUDACC__
#define PERF_ANYWHERE __host__ __device__
#else
#define PERF_ANYWHERE
#endif

namespace perf {

enum class Case {
  Reduce,
  Scan,
  ScanFloat,
  ScanDouble,
  CopyIf,
  Indices,
  Sort,
  SortFloat,
  SortWide,
  SortPairs,
  SortCompared
};

using Word = std::uint32_t;
using Bytes = std::vector<std::byte>;

struct Contender {
  /// Queues one call.
  std::function<void()> run;
  /// The result of the last call.
  std::function<Bytes()> result;
  /// Brings back an input that a call changes. It is not timed. Empty if there is no need.
  std::function<void()> restore;
  std::function<void()> wait = [] {};
};

Contender makeGpuc(Case which, std::size_t n);
Contender makeCub(Case which, std::size_t n);
Contender makeTbb(Case which, std::size_t n);

/// Half of the elements pass, at random.
struct IsOdd {
  PERF_ANYWHERE bool operator()(Word value) const { return value % 2 != 0; }
};

/// An order that no library recognises.
struct ByRotation {
  PERF_ANYWHERE bool operator()(Word a, Word b) const {
    return (a >> 8 | a << 24) < (b >> 8 | b << 24);
  }
};

/// Uniform bits. Floating-point values are whole and, if they are `Summed`, so small that sums are
/// exact in any order.
template <class T, bool Summed = false> std::vector<T> makeInput(std::size_t n) {
  std::vector<T> values(n);
  for (std::size_t i = 0; i < n; ++i) {
    std::uint64_t bits = (i + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    bits ^= bits >> 31;
    if constexpr (std::is_integral_v<T>)
      values[i] = static_cast<T>(bits);
    else
      values[i] = static_cast<T>(Summed ? static_cast<int>(bits % 9) - 4 : static_cast<int>(bits));
  }
  return values;
}

template <class T> Bytes bytesOf(const T *values, std::size_t count) {
  const std::span<const std::byte> all = std::as_bytes(std::span(values, count));
  return {all.begin(), all.end()};
}

} // namespace perf
