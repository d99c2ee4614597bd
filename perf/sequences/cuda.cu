// Plain CUDA: a thread for each item, and sums that come back to the host.
#include "perf/cuda_support.cuh"
#include "perf/sequences/problems.h"

#include <cub/block/block_reduce.cuh>

namespace perf::sequences {
namespace {

constexpr int threads = 256;

template <class Item> __global__ void loop(int count, Item item) {
  if (const int i = blockIdx.x * threads + threadIdx.x; i < count)
    item(i);
}

template <class Item> __global__ void nest(int rows, int columns, Item item) {
  const int j = blockIdx.y * blockDim.y + threadIdx.y, i = blockIdx.x * blockDim.x + threadIdx.x;
  if (j < rows && i < columns)
    item(j, i);
}

template <class Item> __global__ void add(int count, Item item, double *total) {
  double own = 0;
  for (int i = blockIdx.x * threads + threadIdx.x; i < count; i += gridDim.x * threads)
    own += item(i);
  own = cub::BlockReduce<double, threads>().Sum(own);
  if (threadIdx.x == 0)
    atomicAdd(total, own);
}

struct Cuda {
  template <class T> struct Array {
    Memory<T> memory;
    T *data() { return memory.get(); }
  };
  struct Scratch {
    int count;
    Array<double> kept = make<double>(count);
    Array<double> &take() { return kept; }
  };

  template <class T> static Array<T> make(int count) { return {allocate<T>(count)}; }
  static Array<int> copyOf(const std::vector<int> &values) {
    Array<int> array = make<int>(values.size());
    check(cudaMemcpy(array.data(), values.data(), values.size() * sizeof(int), cudaMemcpyDefault));
    return array;
  }
  template <class Item> static void each(int count, const Item &item) {
    loop<<<(count + threads - 1) / threads, threads>>>(count, item);
  }
  template <class Item> static void each(int rows, int columns, const Item &item) {
    nest<<<dim3((columns + 31) / 32, (rows + 7) / 8), dim3(32, 8)>>>(rows, columns, item);
  }
  template <class Item> static double sum(int count, const Item &item) {
    static double *const total = allocate<double>(1).release();
    static double *const pinned = [] {
      double *block = nullptr;
      check(cudaMallocHost(&block, sizeof *block));
      return block;
    }();
    check(cudaMemsetAsync(total, 0, sizeof *total));
    add<<<std::min((count + threads - 1) / threads, 2048), threads>>>(count, item, total);
    check(cudaMemcpyAsync(pinned, total, sizeof *total, cudaMemcpyDeviceToHost));
    wait();
    return *pinned;
  }
  static void wait() { check(cudaStreamSynchronize(nullptr)); }
  static void endStep() {}
};

} // namespace

std::vector<Entry> cudaEntries(bool isSmall, int device) {
  check(cudaSetDevice(device));
  return entriesOf<Cuda>(isSmall);
}

} // namespace perf::sequences
