// What generated kernels use when gpuc compiles them.
#pragma once

#include "testsuite/generated/safety_launch.h"

#include <gpuc/gpuc.hpp>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

namespace safetytest {

template <class T> T &element(std::span<T> data, std::int64_t index) { return data[index]; }

template <class T> [[gnu::noinline]] T &outOfLine(T *data, std::int64_t index) {
  return data[index];
}

} // namespace safetytest
