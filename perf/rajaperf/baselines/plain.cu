// CUDA as RAJAPerf's base variants launch it: a thread for each item, 256 threads a block, 64-bit
// indices and plain pointers.
#include "perf/rajaperf/baselines/cuda.cuh"
#include "perf/rajaperf/problems/all.h"

#include <algorithm>

namespace perf::raja {
namespace {

constexpr unsigned blockSize = 256;

/// The most registers of the kernels that have been launched since it was cleared.
int mostRegisters = 0;

template <auto Kernel, class... Argument>
void start(dim3 blocks, dim3 threads, const Argument &...arguments) {
  static const int registers = registersOf(Kernel);
  mostRegisters = std::max(mostRegisters, registers);
  Kernel<<<blocks, threads>>>(arguments...);
}

template <auto Item, class P> __global__ __launch_bounds__(blockSize) void line(P p, Range xs) {
  const Index i = xs.lo + blockIdx.x * blockSize + threadIdx.x;
  if (i < xs.hi)
    (p.*Item)(i);
}

template <auto Item, class P>
__global__ __launch_bounds__(blockSize) void plane(P p, Range ys, Range xs) {
  const Index j = ys.lo + blockIdx.y * 8 + threadIdx.y, i = xs.lo + blockIdx.x * 32 + threadIdx.x;
  if (j < ys.hi && i < xs.hi)
    (p.*Item)(j, i);
}

template <auto Item, class P, unsigned Depth>
__global__ __launch_bounds__(blockSize) void box(P p, Range zs, Range ys, Range xs) {
  const Index k = zs.lo + blockIdx.z * Depth + threadIdx.z;
  const Index j = ys.lo + blockIdx.y * (8 / Depth) + threadIdx.y;
  const Index i = xs.lo + blockIdx.x * 32 + threadIdx.x;
  if (k < zs.hi && j < ys.hi && i < xs.hi)
    (p.*Item)(k, j, i);
}

unsigned blocksOver(Range range, unsigned block) { return blocksFor(range.hi - range.lo, block); }

struct Plain : Pointers {
  template <auto Item, class P> static void each(Loop<Item>, const P &p, Range xs) {
    start<line<Item, P>>(blocksOver(xs, blockSize), blockSize, p, xs);
  }

  template <auto Item, class P> static void each(Loop<Item>, const P &p, Range ys, Range xs) {
    start<plane<Item, P>>({blocksOver(xs, 32), blocksOver(ys, 8)}, {32, 8}, p, ys, xs);
  }

  template <unsigned Depth = 1, auto Item, class P>
  static void each(Loop<Item>, const P &p, Range zs, Range ys, Range xs) {
    start<box<Item, P, Depth>>(
        {blocksOver(xs, 32), blocksOver(ys, 8 / Depth), blocksOver(zs, Depth)},
        {32, 8 / Depth, Depth}, p, zs, ys, xs);
  }

  static void wait() { check(cudaStreamSynchronize(nullptr)); }

  static PERF_ITEM void atomicAdd([[maybe_unused]] double &target, [[maybe_unused]] double value) {
#ifdef __CUDA_ARCH__
    ::atomicAdd(&target, value);
#endif
  }
};

template <class P> void launch(P &p) { p.launches(); }

void launch(Ltimes<Plain> &p) {
  Plain::each<2>(Loop<&Ltimes<Plain>::item>{}, p, p.zones, p.groups, p.moments);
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
    T *memory = nullptr;
    check(cudaMallocHost(&memory, capacity * sizeof(T)));
    pinned.reset(memory);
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

void launch(PiReduce<Plain> &p) { p.deliver(reduce<Sum>(p).value); }
void launch(TrapInt<Plain> &p) { p.deliver(reduce<Sum>(p).value); }
void launch(Reduce3Int<Plain> &p) { p.deliver(reduce<Summary>(p)); }
void launch(FirstMin<Plain> &p) { p.deliver(reduce<Least>(p)); }

template <template <class> class P> class PlainContender final : public CudaContender {
public:
  static constexpr const char *name = P<Plain>::name;

  PlainContender(Size size, const Arrays &inputs) : CudaContender(inputs), problem(size) {
    bind(problem);
    mostRegisters = 0;
  }

  void step() override { launch(problem); }
  Answer fetch() override { return download(problem.totals); }
  [[nodiscard]] int registers() const override { return mostRegisters; }

private:
  P<Plain> problem;
};

template <template <class> class... P> Entries entriesOf(Problems<P...>) {
  return {entryFor<PlainContender<P>>()...};
}

} // namespace

Entries plainCudaEntries(int device) {
  check(cudaSetDevice(device));
  return entriesOf(AllProblems{});
}

std::string cudaModel(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device));
  return properties.name;
}

} // namespace perf::raja
