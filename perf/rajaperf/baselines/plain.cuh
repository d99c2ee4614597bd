// CUDA as RAJAPerf's base variants launch it: a thread for each item, 256 threads a block, 64-bit
// indices, and pointers that are parameters under `nvcc -restrict`.
#pragma once

#include "perf/rajaperf/baselines/cuda.cuh"

#include <algorithm>
#include <cstring>
#include <utility>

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

// The host's compiler would take the word for a part of the kernel's type.
#ifdef __CUDA_ARCH__
template <std::size_t> using Word = char *__restrict__;
#else
template <std::size_t> using Word = char *;
#endif

/// Only a kernel's own parameters can be restricted, so the problem crosses word by word.
template <class Thread, class P, std::size_t... Number>
__global__ __launch_bounds__(Thread::threads) void restricted(Thread thread,
                                                              Word<Number>... words) {
  char *const all[] = {words...};
  Unset<P> problem;
  memcpy(&problem.value, all, sizeof(P));
  thread(problem.value);
}

template <class Thread, class P, std::size_t... Number>
void startByWords(dim3 blocks, dim3 threads, Thread thread, const P &p,
                  std::index_sequence<Number...>) {
  char *words[sizeof...(Number)] = {};
  std::memcpy(words, &p, sizeof p);
  start<restricted<Thread, P, Number...>>(blocks, threads, thread, words[Number]...);
}

template <class Thread, class P>
void startEach(dim3 blocks, dim3 threads, Thread thread, const P &p) {
  startByWords(blocks, threads, thread, p, std::make_index_sequence<(sizeof p + 7) / 8>());
}

template <auto Item> struct Line {
  static constexpr unsigned threads = blockSize;
  Range xs;

  template <class P> __device__ void operator()(P &p) const {
    const Index i = xs.lo + blockIdx.x * blockSize + threadIdx.x;
    if (i < xs.hi)
      (p.*Item)(i);
  }
};

template <auto Item> struct Plane {
  static constexpr unsigned threads = blockSize;
  Range ys, xs;

  template <class P> __device__ void operator()(P &p) const {
    const Index j = ys.lo + blockIdx.y * 8 + threadIdx.y, i = xs.lo + blockIdx.x * 32 + threadIdx.x;
    if (j < ys.hi && i < xs.hi)
      (p.*Item)(j, i);
  }
};

template <auto Item, unsigned Depth> struct Box {
  static constexpr unsigned threads = blockSize;
  Range zs, ys, xs;

  template <class P> __device__ void operator()(P &p) const {
    const Index k = zs.lo + blockIdx.z * Depth + threadIdx.z;
    const Index j = ys.lo + blockIdx.y * (8 / Depth) + threadIdx.y;
    const Index i = xs.lo + blockIdx.x * 32 + threadIdx.x;
    if (k < zs.hi && j < ys.hi && i < xs.hi)
      (p.*Item)(k, j, i);
  }
};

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

template <class P> struct Together {
  static constexpr unsigned threads = P::side * P::side;

  __device__ void operator()(P &p) const {
    __shared__ double first[P::scratchSize], second[P::scratchSize], third[P::scratchSize];
    Block block;
    p.work(block, blockIdx.y, blockIdx.x, first, second, third);
  }
};

inline unsigned blocksOver(Range range, unsigned block) {
  return blocksFor(range.hi - range.lo, block);
}

struct Plain : Pointers {
  template <auto Item, class P> static void each(Loop<Item>, const P &p, Range xs) {
    startEach(blocksOver(xs, blockSize), blockSize, Line<Item>{xs}, p);
  }

  template <auto Item, class P> static void each(Loop<Item>, const P &p, Range ys, Range xs) {
    startEach({blocksOver(xs, 32), blocksOver(ys, 8)}, {32, 8}, Plane<Item>{ys, xs}, p);
  }

  template <unsigned Depth = 1, auto Item, class P>
  static void each(Loop<Item>, const P &p, Range zs, Range ys, Range xs) {
    startEach({blocksOver(xs, 32), blocksOver(ys, 8 / Depth), blocksOver(zs, Depth)},
              {32, 8 / Depth, Depth}, Box<Item, Depth>{zs, ys, xs}, p);
  }

  template <class P> static void teams(const P &p, unsigned rows, unsigned columns) {
    startEach({columns, rows}, {P::side, P::side}, Together<P>{}, p);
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
