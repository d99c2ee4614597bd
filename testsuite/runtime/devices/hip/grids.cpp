// HIP counts the threads of a dimension in 32 bits, and the blocks of y and z in 16. The stand-in
// refuses a launch beyond those, so larger spaces must come in parts.
//
// REQUIRES: amdgpu
// RUN: %gpuc --offload-arch=gfx942 %s -o %t
// RUN: env LD_LIBRARY_PATH=%mocks/hip GPUC_DEVICE=hip GPUC_MOCK_LOG=1 %t 2> %t.log
// RUN: FileCheck %s --implicit-check-not=launch < %t.log
#include <gpuc/gpuc.hpp>

int main() {
  std::vector<long> last(1);

  // CHECK-COUNT-4: launch gpuc_kernel_0_general: 8388608x1x1 blocks of 256x1x1
  gpuc::parallel_for(1L << 33, [&](long i) {
    if (i == (1L << 33) - 1)
      last[0] = i;
  });

  // CHECK-COUNT-8: launch gpuc_kernel_1_fast: 1x32768x1 blocks of 64x4x1
  gpuc::parallel_for(gpuc::grid{1 << 20, 64}, [&](int j, int i) {
    if (j == 0 && i == 0)
      last[0] = 1;
  });

  // CHECK-COUNT-4: launch gpuc_kernel_2_fast: 1x1x32768 blocks of 64x4x1
  gpuc::parallel_for(gpuc::grid{512, 256, 4, 64}, [&](int l, int k, int j, int i) {
    if (l + k + j + i == 0)
      last[0] = 1;
  });

  // A reduction strides over the space instead, with 16 blocks for each of 304 compute units.
  // CHECK: launch gpuc_kernel_3_general: 4864x1x1 blocks of 256x1x1
  static_cast<void>(gpuc::reduce(1L << 40, 0L, std::plus<>{}, [](long i) { return i; }));
}
