// Tiled kernels on square matrices of `float`s, whose data stays on the device between calls.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace perf {

using Matrix = std::vector<float>;

enum class Tiled : std::uint8_t {
  Transpose,      ///< 32 x 32 elements for a team of 8 x 32.
  SmallTranspose, ///< 4 x 4 elements for a team of 4 x 4.
  Product,        ///< 32 x 32 elements for a team of 32 x 32.
  RegisterProduct ///< 64 x 64 elements for a team of 16 x 16.
};

struct TiledRun {
  /// Returns when so many launches have ended.
  std::function<void(int calls)> launch;
  std::function<Matrix()> result;
};

/// `a` and `b` outlive the run. A transpose does not use `b`.
TiledRun gpucRun(Tiled kernel, int n, const Matrix &a, const Matrix &b);
TiledRun cudaRun(Tiled kernel, int n, const Matrix &a, const Matrix &b, int device);

} // namespace perf
