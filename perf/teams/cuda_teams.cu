// The same algorithms, with restrict pointers, launch bounds and unrolled loops.
#include "perf/cuda_support.cuh"
#include "perf/teams/teams.h"

namespace perf {
namespace {

__global__ __launch_bounds__(256) void transpose(int n, const float *__restrict__ a,
                                                 float *__restrict__ c) {
  __shared__ float tile[32][33];
  const int top = 32 * blockIdx.y, left = 32 * blockIdx.x, y = threadIdx.y, x = threadIdx.x;
#pragma unroll
  for (int k = 0; k < 32; k += 8)
    if (top + k + y < n && left + x < n)
      tile[k + y][x] = a[(top + k + y) * n + left + x];
  __syncthreads();
#pragma unroll
  for (int k = 0; k < 32; k += 8)
    if (left + k + y < n && top + x < n)
      c[(left + k + y) * n + top + x] = tile[x][k + y];
}

/// Eight tiles share a block.
__global__ __launch_bounds__(128) void transposeSmall(int n, const float *__restrict__ a,
                                                      float *__restrict__ c) {
  __shared__ float tiles[8][4][5];
  const int y = threadIdx.y, x = threadIdx.x, own = threadIdx.z;
  const int top = 4 * blockIdx.y, left = 4 * (8 * blockIdx.x + own);
  if (top + y < n && left + x < n)
    tiles[own][y][x] = a[(top + y) * n + left + x];
  __syncwarp();
  if (left + y < n && top + x < n)
    c[(left + y) * n + top + x] = tiles[own][x][y];
}

template <int Side, int Each>
__global__ __launch_bounds__(Side *Side) void multiply(int n, const float *__restrict__ a,
                                                       const float *__restrict__ b,
                                                       float *__restrict__ c) {
  constexpr int tile = Side * Each;
  __shared__ float left[tile][Side], right[Side][tile];
  float sums[Each][Each] = {};
  const int top = tile * blockIdx.y, first = tile * blockIdx.x, y = threadIdx.y, x = threadIdx.x;
  for (int start = 0; start < n; start += Side) {
#pragma unroll
    for (int m = 0; m < tile; m += Side) {
      const int row = top + m + y, column = first + m + x;
      left[m + y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
      right[y][m + x] = start + y < n && column < n ? b[(start + y) * n + column] : 0;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < Side; ++k)
      for (int j = 0; j < Each; ++j)
        for (int i = 0; i < Each; ++i)
          sums[j][i] += left[Side * j + y][k] * right[k][Side * i + x];
    __syncthreads();
  }
#pragma unroll
  for (int j = 0; j < Each; ++j)
    for (int i = 0; i < Each; ++i)
      if (const int row = top + Side * j + y, column = first + Side * i + x; row < n && column < n)
        c[row * n + column] = sums[j][i];
}

std::shared_ptr<float> copyIn(const Matrix &values) {
  Memory<float> memory = allocate<float>(values.size());
  check(cudaMemcpy(memory.get(), values.data(), values.size() * sizeof(float), cudaMemcpyDefault));
  return memory;
}

dim3 tilesOf(int n, int side) { return dim3((n + side - 1) / side, (n + side - 1) / side); }

} // namespace

TiledRun cudaRun(Tiled kernel, int n, const Matrix &hostA, const Matrix &hostB, int device) {
  check(cudaSetDevice(device));
  const std::size_t size = hostA.size();
  const std::shared_ptr<float> a = copyIn(hostA), b = copyIn(hostB), c = allocate<float>(size);
  return {[=](int calls) {
            for (int call = 0; call < calls; ++call) {
              if (kernel == Tiled::Transpose)
                transpose<<<tilesOf(n, 32), dim3(32, 8)>>>(n, a.get(), c.get());
              else if (kernel == Tiled::SmallTranspose)
                transposeSmall<<<dim3(tilesOf(n, 32).x, tilesOf(n, 4).y), dim3(4, 4, 8)>>>(
                    n, a.get(), c.get());
              else if (kernel == Tiled::Product)
                multiply<32, 1><<<tilesOf(n, 32), dim3(32, 32)>>>(n, a.get(), b.get(), c.get());
              else
                multiply<16, 4><<<tilesOf(n, 64), dim3(16, 16)>>>(n, a.get(), b.get(), c.get());
            }
            check(cudaGetLastError());
            check(cudaDeviceSynchronize());
          },
          [=] {
            Matrix values(size);
            check(cudaMemcpy(values.data(), c.get(), size * sizeof(float), cudaMemcpyDefault));
            return values;
          }};
}

} // namespace perf
