// A launch on resident data makes one call and does not wait. A fault of its kernel is thrown by
// the next call that waits, and names the launch. By default, all but the first are also held back.
//
// REQUIRES: nvptx
// DEFINE: %{run} = env LD_LIBRARY_PATH=%mocks/cuda GPUC_DEVICE=cuda
// RUN: %gpuc --offload-arch=sm_90 %s -o %t
// RUN: %{run} GPUC_FUSE=0 GPUC_MOCK_LOG=1 %t 2>&1 | FileCheck %s
// RUN: %{run} GPUC_MOCK_LOG=1 %t 2>&1 | FileCheck %s --check-prefix=HELD
// DEFINE: %{fault} = GPUC_MOCK_FAIL=cuStreamSynchronize=700 %t 2>&1 | FileCheck %s --check-prefix=FAULT
// RUN: %{run} GPUC_FUSE=0 %{fault}
// RUN: %{run} %{fault}
#include <gpuc/gpuc.hpp>

int main() try {
  std::vector<float> cells(4096);
  const gpuc::resident keep{cells};
  // CHECK: mock: launch gpuc_kernel_0_fast
  // CHECK-NEXT: mock: launch gpuc_kernel_0_fast
  // CHECK-NEXT: mock: launch gpuc_kernel_0_fast
  // CHECK-NEXT: all launched
  // CHECK-NEXT: mock: wait
  // CHECK-NOT: mock: download
  // HELD: mock: launch gpuc_kernel_0_fast
  // HELD-NOT: mock: wait
  // HELD: all launched
  // HELD: mock: wait
  // HELD-NOT: mock: {{launch|download}}
  // FAULT: all launched
  // FAULT-NEXT: cuStreamSynchronize failed on cuda:0: {{.*}}CUDA_ERROR_ILLEGAL_ADDRESS
  // FAULT-SAME: early-return.cpp:[[@LINE+2]]
  for (int step = 0; step < 3; ++step)
    gpuc::parallel_for(cells.size(), [&](std::size_t i) { cells[i] = step; });
  std::fputs("all launched\n", stderr);
  gpuc::synchronize();
} catch (const gpuc::error &error) {
  std::fprintf(stderr, "%s\n", error.what());
}
