// Which image a card gets. The stand-in libcuda refuses one that a real card could not run.
//
// REQUIRES: nvptx
// DEFINE: %{run} = env LD_LIBRARY_PATH=%mocks/cuda GPUC_MOCK_LOG=1
// DEFINE: %{check} = FileCheck %s --implicit-check-not='mock: reject' --implicit-check-not=misuse
// RUN: %gpuc --offload-arch=sm_80,sm_89,sm_90 %s -o %t
#include <gpuc/gpuc.hpp>

#include <iostream>

int main() try {
  std::vector<int> squares(8);
  gpuc::parallel_for(8, [&](int i) { squares[i] = i * i; });
  std::cout << "last: " << squares[7] << '\n';
} catch (const gpuc::error &error) {
  std::cout << "error: " << error.what() << '\n';
}

// The newest cubin of the card's major version that is no newer than the card.
// RUN: %{run} GPUC_MOCK_CUDA_ARCH=sm_90 %t 2>&1 | %{check} -DIMAGE='cubin for sm_90'
// RUN: %{run} GPUC_MOCK_CUDA_ARCH=sm_89 %t 2>&1 | %{check} -DIMAGE='cubin for sm_89'
// RUN: %{run} GPUC_MOCK_CUDA_ARCH=sm_86 %t 2>&1 | %{check} -DIMAGE='cubin for sm_80'

// PTX for a card that is newer than all of them.
// RUN: %{run} GPUC_MOCK_CUDA_ARCH=sm_120 %t 2>&1 | %{check} -DIMAGE='ptx for sm_90'

// PTX when the driver rejects the cubin.
// RUN: %{run} GPUC_MOCK_CUDA_REJECTS=cubin %t 2>&1 \
// RUN:   | %{check} --check-prefixes=REJECT,CHECK -DIMAGE='ptx for sm_90'
// REJECT: mock: reject cubin for sm_90
// CHECK: mock: load [[IMAGE]]
// CHECK: mock: launch gpuc_kernel_0

// A driver that takes neither leaves the CPU, or an error with its own explanation.
// RUN: %{run} GPUC_MOCK_CUDA_REJECTS=both %t 2>&1 | FileCheck %s --check-prefix=HOST
// HOST: gpuc: {{.*}}on the CPU: {{.*}}this driver is too old
// HOST: last: 49
// RUN: %{run} GPUC_MOCK_CUDA_REJECTS=both GPUC_DEVICE=cuda %t | FileCheck %s --check-prefix=ERROR
// ERROR: error: {{.*}}CUDA_ERROR_NO_BINARY_FOR_GPU
// ERROR-SAME: CUDA_ERROR_UNSUPPORTED_PTX_VERSION): this driver is too old
