// What the CUDA baselines share: arrays that are allocated once and copied by hand.
#pragma once

#include "perf/cuda_support.cuh"
#include "perf/rajaperf/contender.h"

namespace perf::raja {

inline unsigned blocksFor(Index items, unsigned block) {
  return static_cast<unsigned>((items + block - 1) / block);
}

template <class Kernel> int registersOf(Kernel *kernel) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel));
  return attributes.numRegs;
}

template <class T> Memory<T> allocatePinned(std::size_t count) {
  T *pointer = nullptr;
  check(cudaMallocHost(&pointer, count * sizeof(T)));
  return {pointer, cudaFreeHost};
}

template <class T> union Unset {
  T value;
  __device__ Unset() {}
};

/// CUB's scratch, allocated beforehand. It reports an error if it needs more.
struct CubRoom {
  std::size_t bytes = 32 << 20;
  Memory<char> memory = allocate<char>(bytes);
};

class CudaContender : public Contender {
public:
  void send() override {
    upload([](Role role) { return role != Role::Out; });
  }

  void wait() override {
    check(cudaGetLastError());
    check(cudaStreamSynchronize(nullptr));
  }

protected:
  explicit CudaContender(const Arrays &inputs) : host(privateCopy(inputs)) {
    for (const Array &array : host)
      device.push_back(allocate<char>(array.bytes()));
    upload([](Role role) { return role == Role::Out; });
  }

  template <class P> void bind(P &problem) {
    auto memory = device.begin();
    problem.arrays([&](auto &array, auto...) { point(array, (memory++)->get()); });
  }

  template <class Wanted> void upload(Wanted isWanted) {
    for (std::size_t k = 0; k < host.size(); ++k)
      if (isWanted(host[k].role))
        check(cudaMemcpy(device[k].get(), host[k].memory.get(), host[k].bytes(),
                         cudaMemcpyHostToDevice));
  }

  Answer download(const Totals &totals) {
    check(cudaGetLastError());
    for (std::size_t k = 0; k < host.size(); ++k)
      if (host[k].role != Role::In)
        check(cudaMemcpy(host[k].memory.get(), device[k].get(), host[k].bytes(),
                         cudaMemcpyDeviceToHost));
    return answerIn(host, totals);
  }

private:
  template <class T> static void point(T *&pointer, void *to) { pointer = static_cast<T *>(to); }
  template <class Wrapped> static void point(Wrapped &array, void *to) { point(array.data, to); }

  Arrays host;
  std::vector<Memory<char>> device;
};

} // namespace perf::raja
