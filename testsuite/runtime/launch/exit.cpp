// `exit` in a kernel ends the program with its status, once the launch has printed. No handler
// catches that, the program does not go on, and what runs at exit does run.
//
// RUN: %gpuc %gpus -O2 %s -o %t
// RUN: %on-devices bash -c '%t > %t.log; echo status $? >> %t.log; FileCheck %s --implicit-check-not=step < %t.log'
// CHECK: step 0
// CHECK-NEXT: step 1
// CHECK-NEXT: at exit, 7
// CHECK-NEXT: status 42
#include <gpuc/gpuc.hpp>

static std::vector<int> untouched(100'000); // NOLINT(bugprone-throwing-static-initialization)

int main() try {
  std::atexit([] { std::printf("at exit, %d\n", untouched[50'000]); });
  gpuc::parallel_for(untouched.size(), [cells = gpuc::view(untouched)](int i) { cells[i] = 7; });
  gpuc::buffer<int> volumes(100'000, 3);
  for (int step = 0; step < 5; ++step) {
    gpuc::parallel_for(volumes.size(), [&](int i) {
      if (--volumes[i] == 0 && i == 777)
        std::exit(42);
    });
    std::printf("step %d\n", step);
  }
} catch (...) {
  std::puts("step into the handler");
}
