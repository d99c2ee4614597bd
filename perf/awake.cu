#include "perf/awake.h"
#include "perf/cuda_support.cuh"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace perf {
namespace {

constexpr unsigned long long spinNanoseconds = 500'000;

__device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void spin(int *megahertz) {
  const unsigned long long start = nanoseconds();
  const long long firstCycle = clock64();
  unsigned long long now = start;
  while (now - start < spinNanoseconds)
    now = nanoseconds();
  if (blockIdx.x == 0)
    *megahertz = static_cast<int>(1000 * (clock64() - firstCycle) / (now - start));
}

class Spinner {
public:
  explicit Spinner(int device) {
    check(cudaSetDevice(device));
    check(cudaDeviceGetAttribute(&highestKilohertz, cudaDevAttrClockRate, device));
    check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device));
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMallocHost(&rate, sizeof *rate));
    spinOnce();
    thread = std::jthread([this, device](const std::stop_token &stop) {
      // A failure shows in the next call of the main thread, which can report it.
      for (cudaSetDevice(device); !stop.stop_requested();) {
        isWanted.wait(true);
        const std::scoped_lock lock(card);
        spin<<<processors, 1, 0, stream>>>(rate);
        cudaStreamSynchronize(stream);
      }
    });
  }

  int alone(const std::function<void()> &timing) {
    isWanted = true;
    const std::scoped_lock lock(card);
    isWanted = false;
    isWanted.notify_one();
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(300);
    int before = spinOnce();
    while (before < 0.95e-3 * highestKilohertz && std::chrono::steady_clock::now() < end)
      before = spinOnce();
    timing();
    return std::min(before, spinOnce());
  }

private:
  int spinOnce() {
    spin<<<processors, 1, 0, stream>>>(rate);
    check(cudaStreamSynchronize(stream));
    return *rate;
  }

  int highestKilohertz = 0, processors = 0;
  cudaStream_t stream = nullptr;
  int *rate = nullptr;
  std::mutex card;
  /// A mutex alone would go back to the thread that has just released it.
  std::atomic<bool> isWanted = false;
  std::jthread thread;
};

Spinner *spinner = nullptr;

} // namespace

void keepCardAwake(int device) {
  // It is made after the CUDA runtime has started, and so ends before that does.
  static Spinner only(device);
  spinner = &only;
}

std::string modelOfCard(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device));
  return properties.name;
}

int withCardAlone(const std::function<void()> &timing) { return spinner->alone(timing); }

} // namespace perf
