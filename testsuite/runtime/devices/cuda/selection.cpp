// Which device runs the kernels, on machines that the stand-in libcuda plays.
//
// REQUIRES: nvptx
// DEFINE: %{run} = env LD_LIBRARY_PATH=%mocks/cuda:%mocks/hip GPUC_MOCK_HIP_DEVICES=0
// RUN: %gpuc --offload-arch=sm_90 %s -o %t
#include <gpuc/gpuc.hpp>

#include <iostream>

int main() try {
  std::vector<int> squares(8);
  gpuc::parallel_for(8, [&](int i) { squares[i] = i * i; });
  std::cout << gpuc::device_name() << " gives " << squares[7] << '\n';
} catch (const gpuc::error &error) {
  std::cout << "error: " << error.what() << '\n';
}

// A card with an image is taken, in silence.
// RUN: %{run} %t 2>&1 | FileCheck %s --check-prefix=CARD --implicit-check-not=gpuc:
// CARD: cuda:0 gives

// RUN: %{run} GPUC_MOCK_CUDA_DEVICES=2 GPUC_DEVICE=cuda:1 GPUC_MOCK_LOG=1 %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SECOND --implicit-check-not='card 0'
// SECOND: primary context of card 1
// SECOND: launch gpuc_kernel_0
// SECOND: cuda:1 gives

// A card that cannot be used is worth one line.
// RUN: %{run} GPUC_MOCK_CUDA_ARCH=sm_86 %t 2>&1 \
// RUN:   | FileCheck %s --check-prefixes=OLD,HOST --implicit-check-not=gpuc:
// RUN: %{run} GPUC_MOCK_FAIL=cuInit=803 %t 2>&1 \
// RUN:   | FileCheck %s --check-prefixes=BROKEN,HOST --implicit-check-not=gpuc:
// RUN: %{run} GPUC_MOCK_FAIL=cuDevicePrimaryCtxRetain=46 %t 2>&1 \
// RUN:   | FileCheck %s --check-prefixes=BUSY,HOST --implicit-check-not=gpuc:
// OLD: gpuc: running on the CPU: cuda:0 (Stand-in NVIDIA card 0, sm_86) has no image
// OLD-SAME: selection.cpp (cpu, sm_90, compute_90){{.*}}--offload-arch=sm_86
// BROKEN: gpuc: running on the CPU: {{.*}}cuInit failed: {{.*}}CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
// BUSY: gpuc: running on the CPU: {{.*}}cuDevicePrimaryCtxRetain failed on cuda:0: error 46

// A driver without a card is not worth a message.
// RUN: %{run} GPUC_MOCK_CUDA_DEVICES=0 %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=HOST --implicit-check-not=gpuc:
// HOST: cpu gives 49

// A device that was asked for is never replaced.
// RUN: %{run} GPUC_DEVICE=cuda GPUC_MOCK_CUDA_DEVICES=0 %t | FileCheck %s --check-prefix=NONE
// NONE: error: {{.*}}GPUC_DEVICE=cuda cannot be used: there is no CUDA device

// RUN: %{run} GPUC_DEVICE=cuda:5 GPUC_MOCK_CUDA_DEVICES=2 %t | FileCheck %s --check-prefix=RANGE
// RANGE: error: {{.*}}GPUC_DEVICE=cuda:5 cannot be used: there are only 2 CUDA devices

// RUN: %{run} GPUC_DEVICE=cuda GPUC_MOCK_CUDA_ARCH=sm_86 %t | FileCheck %s --check-prefix=IMAGE
// IMAGE: error: {{.*}}(Stand-in NVIDIA card 0, sm_86) has no image
