// A program may reset the card, as `cudaDeviceReset` does, once it is done with gpuc. A later
// launch is an error.
//
// REQUIRES: nvptx
// RUN: %gpuc -O2 --offload-arch=sm_90 %s -L%mocks/cuda -lcuda -o %t
// DEFINE: %{run} = env LD_LIBRARY_PATH=%mocks/cuda GPUC_DEVICE=cuda %t
// RUN: %{run} 2>&1 | FileCheck %s --check-prefix=LAST --implicit-check-not=reset
// RUN: %{run} again 2>&1 | FileCheck %s --check-prefixes=LAST,AGAIN
// LAST: done
// AGAIN: the program has reset cuda:0
#include <gpuc/gpuc.hpp>

extern "C" int cuDevicePrimaryCtxReset_v2(int device); // NOLINT(readability-identifier-naming)

int main(int arguments, char **) try {
  std::vector<int> small(8), large(100'000);
  gpuc::buffer<int> kept(100'000);
  for (int round = 0; round < arguments; ++round) {
    gpuc::parallel_for(8, [&](int i) { kept[i] = large[i] += small[i] += i; });
    cuDevicePrimaryCtxReset_v2(0);
    std::printf("done with %d\n", small[0] + large[0]);
  }
} catch (const gpuc::error &failure) {
  std::puts(failure.what());
}
