// The kernels in plain CUDA.
#include "perf/rajaperf/baselines/plain.cuh"

#include "perf/rajaperf/problems/all.h"

#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>

namespace perf::raja {

static void launch(Ltimes<Plain> &p) {
  Plain::each<2>(Loop<&Ltimes<Plain>::item>{}, p, p.zones, p.groups, p.moments);
}

/// RAJAPerf has the weights in constant memory, where a kernel's parameters are too.
__global__ __launch_bounds__(blockSize) void filter(const __grid_constant__ Fir<Plain> p,
                                                    const double *__restrict__ signal,
                                                    double *__restrict__ filtered) {
  const Index i = blockIdx.x * blockSize + threadIdx.x;
  if (i >= p.n)
    return;
  double sum = 0;
  for (Index tap = 0; tap < p.taps; ++tap)
    sum += p.weights[tap] * signal[i + tap];
  filtered[i] = sum;
}

static void launch(Fir<Plain> &p) {
  start<filter>(blocksFor(p.n, blockSize), blockSize, p, p.signal, p.filtered);
}

// A reduction is the faster of RAJAPerf's two tunings: as many blocks as the card holds stride over
// the items, and each ends with a tree in shared memory. The results pass through pinned memory.

struct Sum {
  double value = 0;
  static __device__ Sum combine(Sum a, Sum b) { return {a.value + b.value}; }
};

template <class T> __device__ T gather(T own, auto item) { return T::combine(own, T{item}); }

/// A thread meets its items in their order, so it need not compare their indices.
__device__ Least gather(Least own, Least item) { return item.value < own.value ? item : own; }

__device__ void publish(Sum *total, Sum part) { atomicAdd(&total->value, part.value); }
__device__ void publish(Least *parts, Least part) { parts[blockIdx.x] = part; }

__device__ void publish(Summary *total, Summary part) {
  atomicAdd(&total->sum, part.sum);
  atomicMin(&total->least, part.least);
  atomicMax(&total->greatest, part.greatest);
}

template <class T, class P> __global__ __launch_bounds__(blockSize) void reduction(P p, T *result) {
  __shared__ alignas(T) char room[blockSize * sizeof(T)];
  T *parts = reinterpret_cast<T *>(room);
  T own;
  for (Index i = blockIdx.x * blockSize + threadIdx.x; i < p.n; i += gridDim.x * blockSize)
    own = gather(own, p.item(i));
  parts[threadIdx.x] = own;
  __syncthreads();
  for (unsigned half = blockSize / 2; half > 0; half /= 2) {
    if (threadIdx.x < half)
      parts[threadIdx.x] = T::combine(parts[threadIdx.x], parts[threadIdx.x + half]);
    __syncthreads();
  }
  if (threadIdx.x == 0)
    publish(result, parts[0]);
}

template <class T, class P> struct Reducer {
  unsigned capacity;
  Memory<T> device{nullptr, cudaFree}, pinned{nullptr, cudaFreeHost};

  Reducer() {
    int card = 0, processors = 0, each = 0;
    check(cudaGetDevice(&card));
    check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, card));
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, reduction<T, P>, blockSize, 0));
    capacity = processors * each;
    device = allocate<T>(capacity);
    pinned = allocatePinned<T>(capacity);
  }
};

template <class T, class P> T reduce(const P &p) {
  static const Reducer<T, P> reducer;
  // There is no atomic minimum with a location, so the host combines the blocks' results.
  constexpr bool isAtomic = !std::is_same_v<T, Least>;
  const unsigned blocks = std::min(reducer.capacity, blocksFor(p.n, blockSize));
  T *device = reducer.device.get(), *parts = reducer.pinned.get();
  if constexpr (isAtomic) {
    *parts = T{};
    check(cudaMemcpyAsync(device, parts, sizeof(T), cudaMemcpyHostToDevice));
  }
  start<reduction<T, P>>(blocks, blockSize, p, device);
  check(
      cudaMemcpyAsync(parts, device, (isAtomic ? 1 : blocks) * sizeof(T), cudaMemcpyDeviceToHost));
  Plain::wait();
  T total = *parts;
  if constexpr (!isAtomic)
    for (unsigned block = 1; block < blocks; ++block)
      total = T::combine(total, parts[block]);
  return total;
}

static void launch(PiReduce<Plain> &p) { p.deliver(reduce<Sum>(p).value); }
static void launch(TrapInt<Plain> &p) { p.deliver(reduce<Sum>(p).value); }
static void launch(Reduce3Int<Plain> &p) { p.deliver(reduce<Summary>(p)); }
static void launch(FirstMin<Plain> &p) { p.deliver(reduce<Least>(p)); }

struct IsListed {
  IndexList<Plain> p;
  __device__ bool operator()(int i) const { return p.isListed(i); }
};

/// RAJAPerf has its own scan in one pass, of the kind that CUB's selection is built on.
static void launch(IndexList<Plain> &p) {
  static const CubRoom room;
  static const Memory<int> count = allocatePinned<int>(1);
  std::size_t bytes = room.bytes;
  check(cub::DeviceSelect::If(room.memory.get(), bytes, thrust::counting_iterator<int>(0), p.list,
                              count.get(), p.n, IsListed{p}));
  Plain::wait();
  p.deliver(*count);
}

Entries plainCudaEntries() { return entriesOf(AllProblems{}); }

} // namespace perf::raja
