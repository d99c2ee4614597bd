// A copy back that fails for good never lets the host read old values. An accessor throws, and any
// other use ends the process with the message. The stand-in's kernels add 1 to the first element.
//
// REQUIRES: nvptx
// RUN: %gpuc --offload-arch=sm_90 -O2 %s -o %t
// DEFINE: %{run} = env LD_LIBRARY_PATH=%mocks/cuda GPUC_DEVICE=cuda GPUC_MOCK_KERNELS=increment
// DEFINE: %{lose} = %{run} GPUC_MOCK_FAIL=cuMemcpyDtoHAsync_v2=999
// RUN: %{run} %t guarded | grep -x 'read 3'
// RUN: %{lose} not %t guarded 2>&1 | FileCheck %s --implicit-check-not='read '
// RUN: %{lose} not %t small 2>&1 | FileCheck %s --implicit-check-not='read '
// RUN: %{lose} not %t foreign 2>&1 | FileCheck %s --implicit-check-not='read '
// RUN: %{lose} %t accessor | grep 'caught .*cuMemcpyDtoH'
// CHECK: gpuc: error: cannot bring back what kernels have written: cuMemcpyDtoH
// CHECK-NEXT: the handler has a gpuc::error
#include <gpuc/gpuc.hpp>

#include <unistd.h>

int main(int, char **argv) try {
  std::set_terminate([] {
    try {
      throw;
    } catch (const gpuc::error &) {
      std::fputs("the handler has a gpuc::error\n", stderr);
    }
    std::_Exit(3);
  });
  const std::string use = argv[1];
  std::vector<int> cells(use == "small" ? 100 : 100'000);
  const gpuc::resident none;
  for (std::size_t step = 0; step < std::min<std::size_t>(3, use.size()); ++step)
    gpuc::parallel_for(cells.size(), [&](std::size_t i) { ++cells[i]; });
  if (use == "foreign")
    getppid();
  std::printf("read %d\n", use == "accessor" ? none.read(cells)[0] : cells[0]);
} catch (const gpuc::error &failure) {
  std::printf("caught %s\n", failure.what());
}
