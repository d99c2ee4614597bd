// The solvers by hand: each input is copied in once, scratch lives only on the card, and only the
// answer is copied out. Sums are CUB's, written straight to pinned memory.
#include "perf/cuda_support.cuh"
#include "perf/loops.h"

#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>

#include <utility>

namespace perf {
namespace {

constexpr unsigned blockSize = 256;

template <class T> Memory<T> copyIn(const std::vector<T> &values) {
  Memory<T> memory = allocate<T>(values.size());
  check(cudaMemcpy(memory.get(), values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  return memory;
}

void copyOut(Vector &values, const Memory<double> &memory) {
  check(cudaGetLastError());
  check(cudaMemcpy(values.data(), memory.get(), values.size() * sizeof(double), cudaMemcpyDefault));
}

__global__ void heatStep(int side, const double *__restrict__ u, double *__restrict__ next) {
  const int i = 1 + blockIdx.x * blockDim.x + threadIdx.x;
  const int j = 1 + blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= side - 1 || j >= side - 1)
    return;
  const int at = j * side + i;
  const double around = u[at - side] + u[at + side] + u[at - 1] + u[at + 1];
  next[at] = u[at] + heatRate * (around - 4 * u[at]);
}

void heat(int side, Vector &host, Vector &) {
  Memory<double> u = copyIn(host), next = allocate<double>(host.size());
  check(cudaMemcpyAsync(next.get(), u.get(), host.size() * sizeof(double), cudaMemcpyDefault));
  const dim3 block(64, 4);
  const dim3 grid((side - 2 + block.x - 1) / block.x, (side - 2 + block.y - 1) / block.y);
  for (int step = 0; step < heatSteps; ++step) {
    heatStep<<<grid, block>>>(side, u.get(), next.get());
    std::swap(u, next);
  }
  copyOut(host, u);
}

__device__ int item() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void multiply(int n, const int *__restrict__ rowStart, const int *__restrict__ column,
                         const double *__restrict__ value, const double *__restrict__ x,
                         double *__restrict__ y) {
  if (const int row = item(); row < n) {
    double sum = 0;
    for (int k = rowStart[row]; k < rowStart[row + 1]; ++k)
      sum += value[k] * x[column[k]];
    y[row] = sum;
  }
}

__global__ void start(int n, const double *__restrict__ r, double *__restrict__ x,
                      double *__restrict__ p) {
  if (const int i = item(); i < n) {
    x[i] = 0;
    p[i] = r[i];
  }
}

__global__ void advance(int n, double alpha, const double *__restrict__ p,
                        const double *__restrict__ q, double *__restrict__ x,
                        double *__restrict__ r) {
  if (const int i = item(); i < n) {
    x[i] += alpha * p[i];
    r[i] -= alpha * q[i];
  }
}

__global__ void turn(int n, double beta, const double *__restrict__ r, double *__restrict__ p) {
  if (const int i = item(); i < n)
    p[i] = r[i] + beta * p[i];
}

struct Product {
  const double *u, *v;
  __device__ double operator()(int i) const { return u[i] * v[i]; }
};

class Dot {
public:
  explicit Dot(int size) : n(size) {
    // Without scratch memory, CUB only says how much it needs.
    reduce({});
    scratch = allocate<char>(scratchBytes);
  }

  double operator()(const Memory<double> &u, const Memory<double> &v) {
    reduce({u.get(), v.get()});
    check(cudaStreamSynchronize(nullptr));
    return *total();
  }

private:
  /// Pinning is slow, so it is done once for the process.
  static double *total() {
    static double *const pinned = [] {
      double *pointer = nullptr;
      check(cudaMallocHost(&pointer, sizeof(double)));
      return pointer;
    }();
    return pinned;
  }

  void reduce(Product product) {
    check(cub::DeviceReduce::TransformReduce(scratch.get(), scratchBytes,
                                             thrust::counting_iterator<int>(0), total(), n,
                                             cuda::std::plus<double>{}, product, 0.0));
  }

  int n;
  Memory<char> scratch{nullptr, cudaFree};
  std::size_t scratchBytes = 0;
};

int conjugateGradients(const Matrix &a, const Vector &b, Vector &answer) {
  const int n = static_cast<int>(b.size());
  const unsigned blocks = (n + blockSize - 1) / blockSize;
  const Memory<int> rowStart = copyIn(a.rowStart), column = copyIn(a.column);
  const Memory<double> value = copyIn(a.value), r = copyIn(b);
  const Memory<double> x = allocate<double>(n), p = allocate<double>(n), q = allocate<double>(n);
  Dot dot(n);
  start<<<blocks, blockSize>>>(n, r.get(), x.get(), p.get());
  double rho = dot(r, r);
  int iterations = 0;
  for (const double goal = tolerance * tolerance * rho; rho > goal; ++iterations) {
    multiply<<<blocks, blockSize>>>(n, rowStart.get(), column.get(), value.get(), p.get(), q.get());
    advance<<<blocks, blockSize>>>(n, rho / dot(p, q), p.get(), q.get(), x.get(), r.get());
    const double previous = std::exchange(rho, dot(r, r));
    turn<<<blocks, blockSize>>>(n, rho / previous, r.get(), p.get());
  }
  copyOut(answer, x);
  return iterations;
}

} // namespace

Solvers cudaSolvers(int device) {
  check(cudaSetDevice(device));
  return {heat, conjugateGradients};
}

} // namespace perf
