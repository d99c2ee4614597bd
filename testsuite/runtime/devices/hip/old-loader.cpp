// HIP 6.0 crashes at a hidden argument that it does not know, and so does the stand-in. It is given
// no kernel with one.
//
// REQUIRES: amdgpu
// DEFINE: %{run} = env LD_LIBRARY_PATH=%mocks/hip GPUC_DEVICE=hip
// RUN: %gpuc -O2 --offload-arch=gfx942 %s -o %t
// RUN: %{run} GPUC_MOCK_HIP_VERSION=60140091 %t | grep launched
// RUN: %{run} GPUC_MOCK_HIP_VERSION=60032830 %t | grep 'they need ROCm 6.1'
#include <gpuc/gpuc.hpp>

int main() try {
  std::vector<int> bins(4);
  gpuc::parallel_for(64, [&](int i) { gpuc::atomic_add(bins[i % 4], 1); });
  std::puts("launched");
} catch (const gpuc::error &failure) {
  std::puts(failure.what());
}
