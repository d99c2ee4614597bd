// Kernels whose items run long loops, written as a user would. gpuc, plain CUDA and the serial
// reference all run these very functions.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define PERF_ITEM __host__ __device__ inline
#else
#define PERF_ITEM inline
#endif

namespace perf::experts {

enum class Kind : std::uint8_t { Gemv, Atax, Sparse, Ltimes, Gemm, Nbody, Softmax, Element };

/// A problem uses those of the arrays that it needs.
struct Arrays {
  int rows = 0, columns = 0, depth = 0;
  const double *a = nullptr, *x = nullptr;
  const float *scores = nullptr;
  const int *starts = nullptr, *indices = nullptr;
  double *y = nullptr, *between = nullptr;
  float *shares = nullptr;
};

PERF_ITEM double rowTimesVector(const Arrays &p, long i) {
  double sum = 0;
  for (long k = 0; k < p.columns; ++k)
    sum += p.a[i * p.columns + k] * p.x[k];
  return sum;
}

PERF_ITEM double columnTimesVector(const Arrays &p, long j) {
  double sum = 0;
  for (long k = 0; k < p.rows; ++k)
    sum += p.a[k * p.columns + j] * p.between[k];
  return sum;
}

PERF_ITEM double sparseRow(const Arrays &p, int i) {
  double sum = 0;
  for (int k = p.starts[i]; k < p.starts[i + 1]; ++k)
    sum += p.a[k] * p.x[p.indices[k]];
  return sum;
}

/// LTIMES has `rows` zones of so many energy groups, with `columns` moments and `depth` directions.
inline constexpr int groups = 32;

PERF_ITEM void addMoment(const Arrays &p, long zone, long group, long moment) {
  for (long d = 0; d < p.depth; ++d)
    p.y[(zone * groups + group) * p.columns + moment] +=
        p.x[moment * p.depth + d] * p.a[(zone * groups + group) * p.depth + d];
}

PERF_ITEM void multiplyMatrices(const Arrays &p, long i, long j) {
  double sum = 0;
  for (long k = 0; k < p.depth; ++k)
    sum += p.a[i * p.depth + k] * p.x[k * p.columns + j];
  p.y[i * p.columns + j] = sum;
}

/// Each body is four numbers: its position and its mass.
struct Pull {
  double x = 0, y = 0, z = 0;

  PERF_ITEM void add(const double *own, const double *other) {
    const double dx = other[0] - own[0], dy = other[1] - own[1], dz = other[2] - own[2];
    const double squared = dx * dx + dy * dy + dz * dz + 1e-4;
    const double strength = other[3] / (squared * std::sqrt(squared));
    x += strength * dx;
    y += strength * dy;
    z += strength * dz;
  }
  PERF_ITEM void store(double *to) const {
    to[0] = x;
    to[1] = y;
    to[2] = z;
  }
};

PERF_ITEM void attract(const Arrays &p, long i) {
  Pull pull;
  for (long k = 0; k < p.rows; ++k)
    pull.add(p.a + 4 * i, p.a + 4 * k);
  pull.store(p.y + 3 * i);
}

PERF_ITEM void softmax(const Arrays &p, long i) {
  const float *row = p.scores + i * p.columns;
  float highest = row[0];
  for (int k = 0; k < p.columns; ++k)
    highest = highest < row[k] ? row[k] : highest;
  float sum = 0;
  for (int k = 0; k < p.columns; ++k)
    sum += std::exp(row[k] - highest);
  const float scale = 1 / sum;
  for (int k = 0; k < p.columns; ++k)
    p.shares[i * p.columns + k] = std::exp(row[k] - highest) * scale;
}

/// Applies the stiffness matrix of a trilinear brick, by a quadrature of eight points. Each of the
/// brick's numbers has an array of its own.
PERF_ITEM void applyStiffness(const Arrays &p, long e) {
  double corner[8][3], value[8], result[8] = {};
  for (int n = 0; n < 8; ++n) {
    value[n] = p.x[n * long{p.rows} + e];
    for (int d = 0; d < 3; ++d)
      corner[n][d] = (n >> d & 1) + 0.2 * p.a[(3 * n + d) * long{p.rows} + e];
  }
#pragma unroll
  for (int point = 0; point < 8; ++point) {
    const auto slope = [point](int n, int d) {
      const auto weight = [&](int other) {
        return ((n ^ point) >> other % 3 & 1) != 0 ? 0.2113248654051871 : 0.7886751345948129;
      };
      return ((n >> d & 1) != 0 ? 1 : -1) * weight(d + 1) * weight(d + 2);
    };
    double jacobian[3][3] = {}, local[3] = {}, cofactor[3][3], gradient[3] = {}, flux[3] = {};
    for (int d = 0; d < 3; ++d) {
      for (int n = 0; n < 8; ++n) {
        local[d] += slope(n, d) * value[n];
        for (int c = 0; c < 3; ++c)
          jacobian[d][c] += slope(n, d) * corner[n][c];
      }
    }
    for (int d = 0; d < 3; ++d) {
      for (int c = 0; c < 3; ++c) {
        const double *next = jacobian[(d + 1) % 3], *last = jacobian[(d + 2) % 3];
        cofactor[d][c] =
            next[(c + 1) % 3] * last[(c + 2) % 3] - next[(c + 2) % 3] * last[(c + 1) % 3];
        gradient[c] += cofactor[d][c] * local[d];
      }
    }
    const double scale =
        0.125 / (jacobian[0][0] * cofactor[0][0] + jacobian[0][1] * cofactor[0][1] +
                 jacobian[0][2] * cofactor[0][2]);
    for (int d = 0; d < 3; ++d) {
      for (int c = 0; c < 3; ++c)
        flux[d] += cofactor[d][c] * gradient[c];
      for (int n = 0; n < 8; ++n)
        result[n] += slope(n, d) * (scale * flux[d]);
    }
  }
  for (int n = 0; n < 8; ++n)
    p.y[n * long{p.rows} + e] = result[n];
}

/// Names a function as a loop's item.
template <auto Function> struct Item {
  template <class... Index>
  PERF_ITEM auto operator()(const Arrays &p, Index... indices) const
      -> decltype(Function(p, indices...)) {
    Function(p, indices...);
  }
};

PERF_ITEM void gemv(const Arrays &p, int i) { p.y[i] = rowTimesVector(p, i); }
PERF_ITEM void ataxRow(const Arrays &p, int i) { p.between[i] = rowTimesVector(p, i); }
PERF_ITEM void ataxColumn(const Arrays &p, int j) { p.y[j] = columnTimesVector(p, j); }
PERF_ITEM void sparse(const Arrays &p, int i) { p.y[i] = sparseRow(p, i); }

/// Runs one step of a problem, by the loops of `Side::each`.
template <class Side> void runPlainly(Kind kind, const Arrays &p) {
  switch (kind) {
  case Kind::Gemv:
    return Side::each(p, Item<gemv>(), p.rows);
  case Kind::Atax:
    Side::each(p, Item<ataxRow>(), p.rows);
    return Side::each(p, Item<ataxColumn>(), p.columns);
  case Kind::Sparse:
    return Side::each(p, Item<sparse>(), p.rows);
  case Kind::Ltimes:
    return Side::each(p, Item<addMoment>(), p.rows, groups, p.columns);
  case Kind::Gemm:
    return Side::each(p, Item<multiplyMatrices>(), p.rows, p.columns);
  case Kind::Nbody:
    return Side::each(p, Item<attract>(), p.rows);
  case Kind::Softmax:
    return Side::each(p, Item<softmax>(), p.rows);
  case Kind::Element:
    return Side::each(p, Item<applyStiffness>(), p.rows);
  }
}

} // namespace perf::experts
