// CUDA as RAJAPerf's base variants launch it: a thread for each item, 256 threads a block, 64-bit
// indices and plain pointers.
#pragma once

#include "perf/rajaperf/baselines/cuda.cuh"

#include <algorithm>

namespace perf::raja {

inline constexpr unsigned blockSize = 256;

/// The most registers of the kernels that have been launched since it was cleared.
inline int mostRegisters = 0;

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

/// A barrier stands between each two phases.
struct Block {
  bool hasRun = false;

  template <class Body> PERF_ITEM void each([[maybe_unused]] Body body) {
#ifdef __CUDA_ARCH__
    if (hasRun)
      __syncthreads();
    hasRun = true;
    body(threadIdx.y, threadIdx.x);
#endif
  }
};

template <class P> __global__ __launch_bounds__(P::side *P::side) void together(P p) {
  __shared__ double first[P::scratchSize], second[P::scratchSize], third[P::scratchSize];
  Block block;
  p.work(block, blockIdx.y, blockIdx.x, first, second, third);
}

inline unsigned blocksOver(Range range, unsigned block) {
  return blocksFor(range.hi - range.lo, block);
}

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

  template <class P> static void teams(const P &p, unsigned rows, unsigned columns) {
    start<together<P>>({columns, rows}, {P::side, P::side}, p);
  }

  static void wait() { check(cudaStreamSynchronize(nullptr)); }

  template <class T> static PERF_ITEM T atomicAdd(T &target, [[maybe_unused]] T value) {
#ifdef __CUDA_ARCH__
    return ::atomicAdd(&target, value);
#else
    return target;
#endif
  }
};

/// An overload may take its place.
template <class P> void launch(P &p) { p.launches(); }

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

} // namespace perf::raja
