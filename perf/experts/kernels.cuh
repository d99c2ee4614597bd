// The problems in CUDA that is written with care.
#pragma once

#include "perf/experts/problems.h"

namespace perf::experts {

inline constexpr int threads = 256;

template <int Lanes, class T, class Op> __device__ T acrossLanes(T value, Op op) {
  for (int distance = Lanes / 2; distance != 0; distance /= 2)
    value = op(value, __shfl_xor_sync(~0U, value, distance));
  return value;
}

template <int Lanes, bool IsSparse> __global__ void rowsByLanes(Arrays p, double *to) {
  const long i = (blockIdx.x * long{threads} + threadIdx.x) / Lanes;
  const int lane = threadIdx.x % Lanes;
  double sum = 0;
  if (i < p.rows && IsSparse) {
#pragma unroll 4
    for (int k = p.starts[i] + lane; k < p.starts[i + 1]; k += Lanes)
      sum += p.a[k] * p.x[p.indices[k]];
  } else if (i < p.rows) {
#pragma unroll 8
    for (int k = lane; k < p.columns; k += Lanes)
      sum += p.a[i * p.columns + k] * p.x[k];
  }
  sum = acrossLanes<Lanes>(sum, [](double a, double b) { return a + b; });
  if (i < p.rows && lane == 0)
    to[i] = sum;
}

/// Each block adds a band of rows to `y`, which must be zero.
inline constexpr int band = 64;

__global__ void columnsByBands(Arrays p) {
  const int j = blockIdx.x * threads + threadIdx.x, first = blockIdx.y * band;
  if (j >= p.columns)
    return;
  double sum = 0;
#pragma unroll 8
  for (long k = first; k < min(first + band, p.rows); ++k)
    sum += p.a[k * p.columns + j] * p.between[k];
  atomicAdd(p.y + j, sum);
}

template <int Tile> __global__ void attractByTiles(Arrays p) {
  __shared__ double tile[4 * Tile];
  const long i = min(blockIdx.x * Tile + threadIdx.x, p.rows - 1);
  const double own[] = {p.a[4 * i], p.a[4 * i + 1], p.a[4 * i + 2]};
  Pull pull;
  for (int first = 0; first < p.rows; first += Tile) {
    const int count = min(Tile, p.rows - first);
    for (int k = threadIdx.x; k < 4 * count; k += Tile)
      tile[k] = p.a[4L * first + k];
    __syncthreads();
#pragma unroll 8
    for (int k = 0; k < count; ++k)
      pull.add(own, tile + 4 * k);
    __syncthreads();
  }
  pull.store(p.y + 3 * i);
}

/// A warp keeps its row, of up to 1,024 elements, in registers.
__global__ void softmaxInRegisters(Arrays p) {
  const long i = (blockIdx.x * long{threads} + threadIdx.x) / 32;
  const int lane = threadIdx.x % 32;
  if (i >= p.rows)
    return;
  float own[32], highest = -INFINITY, sum = 0;
  for (int k = 0; k < 32; ++k) {
    own[k] = 32 * k + lane < p.columns ? p.scores[i * p.columns + 32 * k + lane] : -INFINITY;
    highest = fmaxf(highest, own[k]);
  }
  highest = acrossLanes<32>(highest, [](float a, float b) { return fmaxf(a, b); });
  for (float &each : own)
    sum += each = expf(each - highest);
  const float scale = 1 / acrossLanes<32>(sum, [](float a, float b) { return a + b; });
  for (int k = 0; k < 32; ++k)
    if (32 * k + lane < p.columns)
      p.shares[i * p.columns + 32 * k + lane] = own[k] * scale;
}

} // namespace perf::experts
