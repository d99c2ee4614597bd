// What a launch asks of HIP. The stand-in holds each argument against the code object's metadata.
//
// REQUIRES: amdgpu
// RUN: %gpuc -O2 -fno-gpuc-defer --offload-arch=gfx942 %s -o %t
// RUN: env LD_LIBRARY_PATH=%mocks/hip GPUC_DEVICE=hip GPUC_MOCK_LOG=1 %t 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=upload --implicit-check-not=download
#include <gpuc/gpuc.hpp>

#include <array>
#include <numeric>
#include <span>

int main() {
  std::vector<float> x(3000), y(4000);
  std::iota(y.begin(), y.end(), 0.0F);
  const std::vector<float> before = y;

  // Only the first 3000 elements of y move.
  // CHECK: upload 12000 bytes to allocation [[#X:]]+0
  // CHECK: upload 12000 bytes to allocation [[#Y:]]+0
  // CHECK: launch gpuc_kernel_0_fast: 3x1x1 blocks of 256x1x1
  // CHECK-DAG: argument {{[0-9]+}}: allocation [[#X]]+0
  // CHECK-DAG: argument {{[0-9]+}}: allocation [[#Y]]+0
  // CHECK-DAG: argument {{[0-9]+}}: 4 bytes 0x40000000
  // CHECK-DAG: argument {{[0-9]+}}: 8 bytes 0xbb8
  // CHECK: download 12000 bytes from allocation [[#Y]]+0
  float scale = 2;
  gpuc::parallel_for(3000, [&](int i) { y[i] += scale * x[i]; });

  // The stand-in runs nothing, so what comes back is what went in.
  // CHECK: round trip: 1
  std::fprintf(stderr, "round trip: %d\n", y == before);

  // Values of every size, and a table that stays whole.
  // CHECK: launch gpuc_kernel_1_fast
  // CHECK-DAG: argument {{[0-9]+}}: 1 bytes 0x11
  // CHECK-DAG: argument {{[0-9]+}}: 2 bytes 0x2222
  // CHECK-DAG: argument {{[0-9]+}}: 8 bytes 0x3ff8000000000000
  // CHECK-DAG: argument {{[0-9]+}}: 14 bytes
  // CHECK: download 12000 bytes
  char small = 0x11;
  short medium = 0x2222;
  double large = 1.5;
  std::array<short, 7> table{};
  gpuc::parallel_for(3000, [&](int i) { x[i] = small + table[i % 7] + medium * large; });

  // Buffers that overlap share an allocation, and get the general variant.
  // CHECK: upload 7996 bytes to allocation [[#Y:]]+0
  // CHECK: upload 4 bytes to allocation [[#Y]]+7996
  // CHECK: launch gpuc_kernel_2_general
  // CHECK-DAG: argument {{[0-9]+}}: allocation [[#Y]]+0
  // CHECK-DAG: argument {{[0-9]+}}: allocation [[#Y]]+4
  // CHECK: download 7996 bytes from allocation [[#Y]]+4
  const std::span<float> tail = std::span(y).subspan(1);
  gpuc::parallel_for(1000, [&](int i) { tail[2 * i] += y[2 * i]; });

  // A value too large for the parameters travels in memory.
  // CHECK: upload 8000 bytes
  // CHECK: launch gpuc_kernel_3_fast
  // CHECK: download 12000 bytes
  std::array<float, 2000> huge{};
  gpuc::parallel_for(3000, [&](int i) { x[i] = huge[i % 2000]; });
}
