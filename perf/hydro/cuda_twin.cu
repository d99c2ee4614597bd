// The same solver in CUDA, kernel for kernel. The gas is copied in once and out once; all other
// arrays live only on the card, in one block from CUDA's pool, which keeps it from run to run as
// gpuc's does. The reductions are CUB's, written straight to pinned memory.
#include "perf/cuda_support.cuh"
#include "perf/hydro/physics.h"
#include "perf/hydro/problem.h"

#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace hydro {
namespace {

using perf::check;
using Input = const double *__restrict__;
using Output = double *__restrict__;

/// The four parts of a field lie `pitch` apart.
struct Layout {
  int nx, ny, width, pitch;

  __device__ State get(const double *field, int at) const {
    return {field[at], field[pitch + at], field[2 * pitch + at], field[3 * pitch + at]};
  }
  __device__ void set(double *field, int at, State state) const {
    field[at] = state.density;
    field[pitch + at] = state.x;
    field[2 * pitch + at] = state.y;
    field[3 * pitch + at] = state.heat;
  }
  __device__ int cell(int number) const {
    return (ghosts + number / nx) * width + ghosts + number % nx;
  }
};

/// The cells from (`first`, `first`) up to these ends.
struct Box {
  int first, endX, endY;

  /// The thread's cell; -1 if it has none.
  __device__ int cell(const Layout &layout) const {
    const int i = first + blockIdx.x * blockDim.x + threadIdx.x;
    const int j = first + blockIdx.y * blockDim.y + threadIdx.y;
    return i < endX && j < endY ? j * layout.width + i : -1;
  }
};

__global__ void findConserved(Box box, Layout m, Input primitive, Output conserved) {
  if (const int at = box.cell(m); at >= 0)
    m.set(conserved, at, conservedOf(m.get(primitive, at)));
}

__global__ void findPrimitives(Box box, Layout m, Input conserved, Output primitive) {
  if (const int at = box.cell(m); at >= 0)
    m.set(primitive, at, primitiveOf(m.get(conserved, at)));
}

__global__ void reflectInX(Layout m, double *primitive) {
  const int item = blockIdx.x * blockDim.x + threadIdx.x, k = item % ghosts;
  if (item >= m.ny * ghosts)
    return;
  const int first = (ghosts + item / ghosts) * m.width + ghosts, end = first + m.nx;
  const State low = m.get(primitive, first + k), high = m.get(primitive, end - 1 - k);
  m.set(primitive, first - 1 - k, mirroredInX(low));
  m.set(primitive, end + k, mirroredInX(high));
}

__global__ void reflectInY(Layout m, double *primitive) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x, k = blockIdx.y;
  if (i >= m.width)
    return;
  const int first = ghosts * m.width + i, end = first + m.ny * m.width;
  const State low = m.get(primitive, first + k * m.width);
  const State high = m.get(primitive, end - (1 + k) * m.width);
  m.set(primitive, first - (1 + k) * m.width, mirroredInY(low));
  m.set(primitive, end + k * m.width, mirroredInY(high));
}

template <bool IsAlongX>
__global__ void findSlopes(Box box, Layout m, Input primitive, Output slope) {
  const int step = IsAlongX ? 1 : m.width;
  if (const int at = box.cell(m); at >= 0)
    m.set(slope, at,
          slopeOf(m.get(primitive, at - step), m.get(primitive, at), m.get(primitive, at + step)));
}

__global__ void takeHalfStep(Box box, Layout m, double ratioX, double ratioY, Input slopeX,
                             Input slopeY, Output primitive) {
  if (const int at = box.cell(m); at >= 0)
    m.set(primitive, at,
          halfStepOf(m.get(primitive, at), m.get(slopeX, at), m.get(slopeY, at), ratioX, ratioY));
}

template <bool IsAlongX>
__global__ void findFluxes(Box box, Layout m, Input primitive, Input slope, Output flux) {
  const int at = box.cell(m), before = at - (IsAlongX ? 1 : m.width);
  if (at < 0)
    return;
  const State low = m.get(primitive, before) + 0.5 * m.get(slope, before);
  const State high = m.get(primitive, at) - 0.5 * m.get(slope, at);
  m.set(flux, at,
        IsAlongX ? fluxBetween(low, high) : turned(fluxBetween(turned(low), turned(high))));
}

__global__ void applyFluxes(Box box, Layout m, double ratioX, double ratioY, Input fluxX,
                            Input fluxY, Output conserved) {
  if (const int at = box.cell(m); at >= 0)
    m.set(conserved, at,
          m.get(conserved, at) - ratioX * (m.get(fluxX, at + 1) - m.get(fluxX, at)) -
              ratioY * (m.get(fluxY, at + m.width) - m.get(fluxY, at)));
}

struct RateOfCell {
  Layout m;
  const double *primitive;
  __device__ double operator()(int number) const {
    return signalRate(m.get(primitive, m.cell(number)), m.nx, m.ny);
  }
};

struct TotalsOfCell {
  Layout m;
  const double *conserved;
  double area;
  __device__ Totals operator()(int number) const {
    const State q = m.get(conserved, m.cell(number));
    return {area * q.density, area * q.heat};
  }
};

template <class... Parameter, class... Argument>
void launch(void (*kernel)(Box, Parameter...), Box box, Argument... arguments) {
  const dim3 block(64, 4);
  const dim3 grid((box.endX - box.first + block.x - 1) / block.x,
                  (box.endY - box.first + block.y - 1) / block.y);
  kernel<<<grid, block>>>(box, arguments...);
}

constexpr std::size_t scratchBytes = 1 << 20;

template <class T, class Combine, class Transform>
T reduce(void *scratch, int count, Combine combine, Transform transform) {
  // Pinning is slow, so it is done once for the process.
  static T *const result = [] {
    T *pointer = nullptr;
    check(cudaMallocHost(&pointer, sizeof(T)));
    return pointer;
  }();
  std::size_t bytes = scratchBytes;
  check(cub::DeviceReduce::TransformReduce(scratch, bytes, thrust::counting_iterator<int>(0),
                                           result, count, combine, transform, T{}));
  check(cudaStreamSynchronize(nullptr));
  return *result;
}

} // namespace

void chooseCudaDevice(int number) {
  check(cudaSetDevice(number));
  cudaMemPool_t pool = nullptr;
  check(cudaDeviceGetDefaultMemPool(&pool, number));
  std::uint64_t kept = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
}

Summary simulateWithCuda(const Mesh &mesh, Gas &gas, double duration) {
  const Layout m{mesh.nx, mesh.ny, mesh.width, (mesh.cells + 31) / 32 * 32};
  const std::size_t size = std::size_t{4} * m.pitch;
  double *conserved = nullptr;
  check(cudaMallocAsync(&conserved, 6 * size * sizeof(double) + scratchBytes, nullptr));
  const perf::Memory<double> block(conserved,
                                   [](void *all) { return cudaFreeAsync(all, nullptr); });
  double *primitive = conserved + size, *slopeX = primitive + size, *slopeY = slopeX + size;
  double *fluxX = slopeY + size, *fluxY = fluxX + size, *scratch = fluxY + size;
  const std::array parts{gas.density.data(), gas.u.data(), gas.v.data(), gas.pressure.data()};
  const std::size_t partBytes = mesh.cells * sizeof(double);

  const Box inside{ghosts, ghosts + m.nx, ghosts + m.ny};
  const Box around{ghosts - 1, inside.endX + 1, inside.endY + 1};
  for (int k = 0; k < 4; ++k)
    check(cudaMemcpy(primitive + k * m.pitch, parts[k], partBytes, cudaMemcpyHostToDevice));
  launch(findConserved, inside, m, primitive, conserved);
  int steps = 0;
  for (double left = duration; left > 0; ++steps) {
    launch(findPrimitives, inside, m, conserved, primitive);
    const double rate =
        reduce<double>(scratch, m.nx * m.ny, cuda::maximum<double>{}, RateOfCell{m, primitive});
    const double dt = std::min(left, courantNumber / rate);
    reflectInX<<<(m.ny * ghosts + 127) / 128, 128>>>(m, primitive);
    reflectInY<<<dim3((m.width + 127) / 128, ghosts), 128>>>(m, primitive);
    launch(findSlopes<true>, around, m, primitive, slopeX);
    launch(findSlopes<false>, around, m, primitive, slopeY);
    launch(takeHalfStep, around, m, dt / mesh.dx, dt / mesh.dy, slopeX, slopeY, primitive);
    launch(findFluxes<true>, {ghosts, around.endX, inside.endY}, m, primitive, slopeX, fluxX);
    launch(findFluxes<false>, {ghosts, inside.endX, around.endY}, m, primitive, slopeY, fluxY);
    launch(applyFluxes, inside, m, dt / mesh.dx, dt / mesh.dy, fluxX, fluxY, conserved);
    left -= dt;
  }
  const Totals totals = reduce<Totals>(scratch, m.nx * m.ny, cuda::std::plus<Totals>{},
                                       TotalsOfCell{m, conserved, mesh.dx * mesh.dy});
  launch(findPrimitives, inside, m, conserved, primitive);
  check(cudaGetLastError());
  for (int k = 0; k < 4; ++k)
    check(cudaMemcpy(parts[k], primitive + k * m.pitch, partBytes, cudaMemcpyDeviceToHost));
  return {steps, totals.mass, totals.energy};
}

} // namespace hydro
