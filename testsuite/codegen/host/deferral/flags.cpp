// Deferral holds beside other instrumentation and at each level, and can be turned off.
//
// RUN: clang++ -std=c++20 -I%src/runtime/include %s -o %t.serial
// DEFINE: %{build} = %gpuc --offload-arch=none %s -o %t
// DEFINE: %{check} = %python %S/Inputs/check_cases.py %t.serial %t | FileCheck %s
// RUN: %{build} -O1 -g -fno-exceptions -fprofile-instr-generate=%t.profile && %{check}
// RUN: %{build} -Os && %{check}
// RUN: %{build} -O3 -flto -fuse-ld=lld && %{check}
// RUN: %{build} -O2 -fsanitize=address,undefined && %{check}
// RUN: %{build} -O2 -fno-gpuc-defer && %{check} --check-prefix=OFF
// RUN: %{build} -O0 && %{check}
#include "Inputs/cases.h"

#include <array>
#include <span>

namespace {

[[gnu::noinline]] void launchOn(std::span<double> u) {
  gpuc::parallel_for(u.size(), [&](std::size_t i) { u[i] += 1; });
}

// CHECK: steps: 2.0 in, 1.0 out
// OFF: steps: 20.0 in, 20.0 out
void steps() {
  Vector u = ramp(), next = ramp();
  for (int step = 0; step < opaque(20); ++step) {
    launchOn(u);
    std::swap(u, next);
    std::printf("%d\n", step);
  }
  show(u);
}

/// AddressSanitizer keeps this frame off the thread's stack.
[[gnu::noinline]] double withOwnArray(int step) {
  std::array<double, 64> own{};
  launchOn(own);
  const double first = own[step];
  launchOn(own);
  return first;
}

// CHECK-NEXT: frames:
void frames() {
  Vector u = ramp();
  for (int step = 0; step < opaque(20); ++step) {
    u[step] = withOwnArray(step);
    launchOn(u);
  }
  show(u);
}

} // namespace

int main(int argc, char **argv) { return runCases(argc, argv, {CASE(steps), CASE(frames)}); }
