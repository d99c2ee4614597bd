// The blocks and the scratch that teams ask of each vendor's library.
//
// REQUIRES: nvptx, amdgpu
// RUN: %gpuc --offload-arch=sm_90,gfx942 %s -o %t
// RUN: env LD_LIBRARY_PATH=%mocks/cuda GPUC_DEVICE=cuda GPUC_MOCK_LOG=1 %t 2>&1 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CUDA
// RUN: env LD_LIBRARY_PATH=%mocks/hip GPUC_DEVICE=hip GPUC_MOCK_LOG=1 %t 2>&1 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,HIP
#include <gpuc/gpuc.hpp>

#include <cstdio>

namespace {

void launch(int rows, int length) try {
  gpuc::parallel_teams(gpuc::grid{rows, 3}, gpuc::shape<32, 32>(), [=](auto team, int, int) {
    const gpuc::scratch<char, 10> fixed(team);
    const gpuc::scratch<double> variable(team, length);
  });
  gpuc::synchronize();
} catch (const gpuc::error &failure) {
  std::fprintf(stderr, "%s\n", failure.what());
}

} // namespace

int main() {
  // CHECK: 3x2x1 blocks of 1024x1x1
  // CHECK-NEXT: with 56016 bytes of scratch
  launch(2, 7000);
  // CHECK-COUNT-2: 3x35000x1 blocks of 1024x1x1
  launch(70'000, 1);
  // CUDA: with 80016 bytes of scratch
  // HIP: a team needs 80016 bytes of scratch, and hip:0 ({{.*}}) has 65536 for each
  launch(1, 10'000);
  // CUDA: a team needs 240016 bytes of scratch, and cuda:0 ({{.*}}) has 232448 for each
  launch(1, 30'000);
  // CUDA: 6251x1x1 blocks of 8x16x1
  // CUDA-NEXT: with 512 bytes of scratch
  // HIP: 100001x1x1 blocks of 6x1x1
  gpuc::parallel_teams(100'001, gpuc::shape<6>(),
                       [](auto team, int) { const gpuc::scratch<int, 6> own(team); });
  gpuc::synchronize();
}
