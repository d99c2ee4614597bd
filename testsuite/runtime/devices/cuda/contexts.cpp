// Any host thread can launch, and one that the program has bound to another card stays bound to it.
// The stand-in libcuda ends the process at a call without the right context.
//
// REQUIRES: nvptx
// RUN: %gpuc --offload-arch=sm_90 %s -L%mocks/cuda -lcuda -pthread -o %t
// RUN: env LD_LIBRARY_PATH=%mocks/cuda GPUC_MOCK_CUDA_DEVICES=2 GPUC_MOCK_LOG=1 %t 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='mock: stream' --implicit-check-not='mock: load'
#include <gpuc/gpuc.hpp>

#include <thread>

extern "C" {
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuCtxGetCurrent(void **context);
}

static void launch() {
  std::vector<int> cells(8);
  gpuc::parallel_for(8, [&](int i) { cells[i] += i; });
}

int main() {
  // CHECK: mock: stream 1 on card 0
  // CHECK: mock: load
  // CHECK-COUNT-2: mock: launch
  launch();
  std::thread(launch).join();

  // CHECK: primary context of card 1
  // CHECK: mock: launch
  // CHECK: the program's context is current
  void *own = nullptr, *current = nullptr;
  cuDevicePrimaryCtxRetain(&own, 1);
  cuCtxSetCurrent(own);
  launch();
  cuCtxGetCurrent(&current);
  std::printf("%s context is current\n", current == own ? "the program's" : "another");
}
