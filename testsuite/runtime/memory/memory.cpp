// A full card makes room, and a million launches leave the memory as it was. The stand-in's
// kernels add 1 to the first element of each buffer.
//
// REQUIRES: nvptx
// DEFINE: %{run} = env LD_LIBRARY_PATH=%mocks/cuda GPUC_DEVICE=cuda GPUC_MOCK_KERNELS=increment
// RUN: %gpuc --offload-arch=sm_90 -O2 -I%src %s -L%mocks/cuda -lcuda -pthread -o %t
// RUN: %{run} GPUC_MOCK_MEMORY=2500000 %t full | FileCheck %s
// RUN: %{run} %t flat 100000
// RUN: env LD_LIBRARY_PATH=%mocks/cuda GPUC_DEVICE=cpu-isolated GPUC_THREADS=1 %t flat 1000000
#include "testsuite/support/heap.h"

#include <gpuc/gpuc.hpp>

#include <thread>

extern "C" long gpucMockCount(const char *name);

namespace {

template <class Cells> void bump(Cells &cells) {
  gpuc::parallel_for(cells.size(), [&](std::size_t i) { ++cells[i]; });
}

/// The card holds two of these.
void fill() {
  constexpr std::size_t count = 250'000;
  std::vector<int> kept(count);
  std::vector<int> plain(count);
  std::vector<int> other(count);
  gpuc::buffer<int> owned(count);
  {
    const gpuc::resident keep{kept};
    for (int step = 0; step < 3; ++step) {
      bump(kept);
      bump(owned);
      bump(plain);
      bump(other);
    }
    // CHECK: out of memory
    try {
      gpuc::parallel_for(count, [&](std::size_t i) { kept[i] += plain[i] + other[i]; });
    } catch (const gpuc::error &failure) {
      std::puts(failure.what());
    }
    // The reduction needs a mebibyte of its own.
    bump(kept);
    bump(owned);
    std::ignore = gpuc::reduce(10, 0, std::plus<>{}, [](int i) { return i; });
  }
  // CHECK-NEXT: 4 4 3 3
  std::printf("%d %d %d %d\n", kept[0], owned.read()[0], plain[0], other[0]);

  // Threads that do not fit together take turns.
  // CHECK-NEXT: 20 20
  const auto often = [](std::vector<int> &cells) {
    cells[0] = 0;
    for (int step = 0; step < 20; ++step)
      bump(cells);
  };
  std::thread first(often, std::ref(plain));
  often(other);
  first.join();
  std::printf("%d %d\n", plain[0], other[0]);
}

/// In each round, ten launches of all the kinds.
bool staysFlat(long launches) {
  std::vector<int> kept(64);
  std::vector<int> plain(64);
  const gpuc::resident keep{kept};
  std::pair<std::size_t, long> settled;
  const auto inUse = [] {
    return std::pair(heapStatistics().uordblks, gpucMockCount("device_bytes"));
  };
  for (long round = 0; round < launches / 10; ++round) {
    gpuc::buffer<int> owned(1 + round % 50, gpuc::uninitialized);
    gpuc::parallel_for(owned.size(), [&](std::size_t i) { owned[i] = 1; });
    for (int step = 0; step < 4; ++step) {
      bump(kept);
      bump(plain);
    }
    if (round % 100 == 0)
      std::thread([&] { bump(plain); }).join();
    else
      bump(owned);
    if (round == 1000)
      settled = inUse();
  }
  gpuc::synchronize();
  const auto [host, device] = inUse();
  std::printf("host %zu to %zu, device %ld to %ld\n", settled.first, host, settled.second, device);
  return host <= settled.first + 16384 && device <= settled.second;
}

} // namespace

int main(int, char **argv) { // NOLINT(bugprone-exception-escape)
  if (std::string(argv[1]) == "flat")
    return staysFlat(std::stol(argv[2])) ? 0 : 1;
  fill();
}
