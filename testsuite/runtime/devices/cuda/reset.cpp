// A program that resets the card, as `cudaDeviceReset` does, gets an error from its next launch.
//
// REQUIRES: nvptx
// RUN: %gpuc --offload-arch=sm_90 %s -L%mocks/cuda -lcuda -o %t
// RUN: env LD_LIBRARY_PATH=%mocks/cuda GPUC_DEVICE=cuda %t | FileCheck %s
// CHECK: the program has reset cuda:0
#include <gpuc/gpuc.hpp>

extern "C" int cuDevicePrimaryCtxReset_v2(int device); // NOLINT(readability-identifier-naming)

int main() try {
  for (int round = 0; round < 2; ++round) {
    std::vector<int> cells(8);
    gpuc::parallel_for(8, [&](int i) { cells[i] += i; });
    std::printf("%d\n", cells[0]);
    cuDevicePrimaryCtxReset_v2(0);
  }
} catch (const gpuc::error &failure) {
  std::puts(failure.what());
}
