// What generated kernels use when gpuc compiles them.
#pragma once

#include "testsuite/generated/safety_launch.h"

#include <gpuc/gpuc.hpp>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace safetytest {

using Unset = unsigned;
template <int Size> using Row = unsigned[Size];
template <int Count, int Size> using Rows = unsigned[Count][Size];
template <int Size> using StdRow = std::array<unsigned, Size>;
template <int Count, int Size> using StdRows = std::array<StdRow<Size>, Count>;

#include "testsuite/generated/safety_arrays.h"

inline std::array<int, 8> copyOf(const std::array<int, 8> &table) { return table; }

template <class T> T &element(std::span<T> data, std::int64_t index) { return data[index]; }

template <class T> T &element(T *data, std::int64_t index) { return data[index]; }

/// It owns nothing.
template <class T> std::shared_ptr<T[]> sharedPointerTo(std::span<T> data) {
  return {std::shared_ptr<void>(), data.data()};
}

/// It clears at least one, since an empty fill is no access.
inline void clearFirst(unsigned *data, std::int64_t count) {
  std::memset(data, 0, std::max<std::int64_t>(count, 1) * sizeof *data);
}

template <class T> [[gnu::noinline]] T &outOfLine(T *data, std::int64_t index) {
  return data[index];
}

} // namespace safetytest
