// The baseline on an NVIDIA GPU: one element a thread, and CUB for the dot product.
#include "perf/cuda_support.cuh"
#include "perf/stream.h"

#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>

namespace perf {
namespace {

constexpr unsigned blockSize = 256;

template <class T> Memory<T> allocatePinned() {
  T *pointer = nullptr;
  check(cudaMallocHost(&pointer, sizeof(T)));
  return {pointer, cudaFreeHost};
}

template <class T> Memory<T> upload(const std::vector<T> &values) {
  Memory<T> memory = allocate<T>(values.size());
  check(cudaMemcpy(memory.get(), values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  return memory;
}

template <Operation Which, class T>
__global__ void elementwise(int n, T scalar, const T *__restrict__ a, const T *__restrict__ b,
                            T *__restrict__ c) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  if constexpr (Which == Operation::Copy)
    c[i] = a[i];
  else if constexpr (Which == Operation::Mul)
    c[i] = scalar * a[i];
  else if constexpr (Which == Operation::Add)
    c[i] = a[i] + b[i];
  else
    c[i] = a[i] + scalar * b[i];
}

template <class T> struct Product {
  const T *a, *b;
  __device__ T operator()(int i) const { return a[i] * b[i]; }
};

template <class T> class CudaStream final : public Stream<T> {
public:
  explicit CudaStream(const Arrays<T> &arrays)
      : n(static_cast<int>(arrays.a.size())), a(upload(arrays.a)), b(upload(arrays.b)),
        c(upload(arrays.c)), scalar(arrays.scalar) {
    // Without scratch memory, CUB only says how much it needs.
    reduce();
    scratch = allocate<char>(scratchBytes);
  }

  void run(Operation operation) override {
    switch (operation) {
    case Operation::Copy:
      return launch<Operation::Copy>();
    case Operation::Mul:
      return launch<Operation::Mul>();
    case Operation::Add:
      return launch<Operation::Add>();
    case Operation::Triad:
      return launch<Operation::Triad>();
    case Operation::Dot:
      reduce();
      return wait();
    }
  }

  void wait() override {
    check(cudaStreamSynchronize(nullptr));
    check(cudaGetLastError());
  }

  [[nodiscard]] std::vector<T> output() const override {
    std::vector<T> values(n);
    check(cudaMemcpy(values.data(), c.get(), values.size() * sizeof(T), cudaMemcpyDefault));
    return values;
  }

  [[nodiscard]] T sum() const override { return *total; }

private:
  template <Operation Which> void launch() {
    const unsigned blocks = (n + blockSize - 1) / blockSize;
    elementwise<Which><<<blocks, blockSize>>>(n, scalar, a.get(), b.get(), c.get());
  }

  void reduce() {
    check(cub::DeviceReduce::TransformReduce(
        scratch.get(), scratchBytes, thrust::counting_iterator<int>(0), total.get(), n,
        cuda::std::plus<T>{}, Product<T>{a.get(), b.get()}, T{0}));
  }

  int n;
  Memory<T> a, b, c;
  T scalar;
  /// CUB writes the sum straight to the host, which saves the baseline a copy.
  Memory<T> total = allocatePinned<T>();
  Memory<char> scratch{nullptr, cudaFree};
  std::size_t scratchBytes = 0;
};

} // namespace

template <class T> std::unique_ptr<Stream<T>> makeCudaStream(const Arrays<T> &arrays, int device) {
  check(cudaSetDevice(device));
  return std::make_unique<CudaStream<T>>(arrays);
}

template std::unique_ptr<Stream<float>> makeCudaStream(const Arrays<float> &, int);
template std::unique_ptr<Stream<double>> makeCudaStream(const Arrays<double> &, int);

} // namespace perf
