// Which device runs the kernels, on machines that the stand-in HIP library plays.
//
// REQUIRES: amdgpu
// DEFINE: %{run} = env LD_LIBRARY_PATH=%mocks/cuda:%mocks/hip GPUC_MOCK_CUDA_DEVICES=0
// RUN: %gpuc --offload-arch=gfx90a,gfx942 %s -o %t
#include <gpuc/gpuc.hpp>

#include <iostream>

int main() try {
  std::vector<int> squares(8);
  gpuc::parallel_for(8, [&](int i) { squares[i] = i * i; });
  std::cout << gpuc::device_name() << " gives " << squares[7] << '\n';
} catch (const gpuc::error &error) {
  std::cout << "error: " << error.what() << '\n';
}

// Each card gets the code of its own processor, whatever features follow the name.
// RUN: %{run} GPUC_MOCK_LOG=1 %t 2>&1 | FileCheck %s -DARCH=gfx942 -DN=0
// RUN: %{run} GPUC_MOCK_LOG=1 GPUC_MOCK_HIP_ARCH=gfx90a %t 2>&1 | FileCheck %s -DARCH=gfx90a -DN=0
// RUN: %{run} GPUC_MOCK_LOG=1 GPUC_MOCK_HIP_DEVICES=2 GPUC_DEVICE=hip:1 %t 2>&1 \
// RUN:   | FileCheck %s -DARCH=gfx942 -DN=1
// CHECK: stream 1 on card [[N]]
// CHECK: load code for [[ARCH]]
// CHECK: hip:[[N]] gives

// An NVIDIA card without an image does not hide an AMD card with one.
// RUN: %{run} GPUC_MOCK_LOG=1 GPUC_MOCK_CUDA_DEVICES=1 %t 2>&1 | FileCheck %s -DARCH=gfx942 -DN=0

// HIP 6 serves as well as 7.
// RUN: env LD_PRELOAD=%mocks/hip/libamdhip64.so.6 GPUC_DEVICE=hip GPUC_MOCK_LOG=1 %t 2>&1 \
// RUN:   | FileCheck %s -DARCH=gfx942 -DN=0

// RUN: %{run} GPUC_MOCK_HIP_ARCH=gfx950 %t 2>&1 | FileCheck %s --check-prefixes=OTHER,HOST
// OTHER: gpuc: running on the CPU: hip:0 (Stand-in AMD card 0, gfx950) has no image
// OTHER-SAME: (cpu, gfx90a, gfx942){{.*}}--offload-arch=gfx950

// The default targets serve whole families, from ROCm 6.4 on. An image for the very processor is
// better.
// DEFINE: %{new} = %{run} GPUC_MOCK_LOG=1 GPUC_MOCK_HIP_VERSION=60443482
// RUN: %gpuc --cuda-path=%t.none %s -o %t.default
// RUN: %{new} GPUC_MOCK_HIP_ARCH=gfx950 %t.default 2>&1 | FileCheck %s -DARCH=gfx9-4-generic -DN=0
// RUN: %{new} GPUC_MOCK_HIP_ARCH=gfx1151 %t.default 2>&1 | FileCheck %s -DARCH=gfx11-generic -DN=0
// RUN: %{new} GPUC_MOCK_HIP_ARCH=gfx1201 %t.default 2>&1 | FileCheck %s -DARCH=gfx12-generic -DN=0
// RUN: %{run} %t.default 2>&1 | grep 'needs ROCm 6.4; .* --offload-arch=gfx942'
// RUN: %gpuc --offload-arch=gfx9-4-generic,gfx942 %s -o %t.both
// RUN: %{new} %t.both 2>&1 | FileCheck %s -DARCH=gfx942 -DN=0

// RUN: %{run} GPUC_MOCK_HIP_DEVICES=0 %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=HOST --implicit-check-not=gpuc:
// HOST: cpu gives 49

// RUN: %{run} GPUC_DEVICE=hip:1 %t | FileCheck %s --check-prefix=RANGE
// RANGE: error: {{.*}}GPUC_DEVICE=hip:1 cannot be used: there is only 1 HIP device

// RUN: %{run} GPUC_MOCK_MEMORY=16 %t | FileCheck %s --check-prefix=FULL
// FULL: error: {{.*}}hip:0 is out of memory: 'squares' needs 32 bytes, and 16 of 16 are free

// RUN: %{run} GPUC_MOCK_FAIL=hipModuleLaunchKernel=209 %t | FileCheck %s --check-prefix=LAUNCH
// LAUNCH: error: kernel at {{.*}}selection.cpp:12
// LAUNCH-SAME: hipModuleLaunchKernel failed on hip:0: {{.*}}(hipErrorNoBinaryForGpu)
