// What the CUDA baselines share.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

namespace perf {

inline void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("the CUDA baseline: ") + cudaGetErrorString(status));
}

template <class T> using Memory = std::unique_ptr<T, cudaError_t (*)(void *)>;

template <class T> Memory<T> allocate(std::size_t count) {
  T *pointer = nullptr;
  check(cudaMalloc(&pointer, count * sizeof(T)));
  return {pointer, cudaFree};
}

} // namespace perf
