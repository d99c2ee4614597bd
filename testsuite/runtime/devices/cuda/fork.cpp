// A GPU does not survive fork. The stand-in libcuda ends a child that calls it.
//
// REQUIRES: nvptx
// RUN: %gpuc --offload-arch=sm_90 %s -o %t
// RUN: env LD_LIBRARY_PATH=%mocks/cuda GPUC_DEVICE=cuda %t | FileCheck %s
#include <gpuc/gpuc.hpp>

#include <sys/wait.h>
#include <unistd.h>

static void launch(const char *who) {
  std::vector<int> cells(8);
  try {
    gpuc::parallel_for(8, [&](int i) { cells[i] = i; });
    std::printf("%s launches\n", who);
  } catch (const gpuc::error &error) {
    std::printf("%s: %s\n", who, error.what());
  }
  std::fflush(stdout);
}

static void launchInChild() {
  if (fork() == 0) {
    launch("the child");
    std::exit(0);
  }
  int status = -1;
  wait(&status);
  std::printf("status %d\n", status);
}

int main() {
  // CHECK: the child launches
  // CHECK-NEXT: status 0
  // CHECK-NEXT: the parent launches
  launchInChild();
  launch("the parent");

  // CHECK-NEXT: the child: kernel at {{.*}}fork.cpp:{{.*}}fork before the first launch
  // CHECK-NEXT: status 0
  // CHECK-NEXT: the parent launches
  launchInChild();
  launch("the parent");
}
