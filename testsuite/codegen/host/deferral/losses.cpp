// Copies back that fail for good, from each step of a loop on in turn. The host gets a gpuc::error
// before it has read a stale value, its vectors stay whole, and nothing leaks. The stand-in's
// kernels add 1 to the first element of each buffer.
//
// REQUIRES: nvptx
// DEFINE: %{run} = env LD_LIBRARY_PATH=%mocks/cuda GPUC_DEVICE=cuda GPUC_MOCK_KERNELS=increment
// RUN: %gpuc --offload-arch=sm_90 -O2 -fsanitize=leak %s -o %t
// RUN: %{run} %t | FileCheck %s
// RUN: %gpuc --offload-arch=none -O1 -g -S -emit-llvm %s -o - | opt -passes=verify -disable-output
// RUN: %{run} not %t unknown 2>&1 | FileCheck %s --check-prefix=ENDS
#include <gpuc/gpuc.hpp>

#include <iostream>

namespace {

using Cells = std::vector<int>;
constexpr int steps = 6;

[[gnu::always_inline]] inline void bump(Cells &cells) {
  gpuc::parallel_for(cells.size(), [&](std::size_t i) { ++cells[i]; });
}

[[gnu::noinline]] void bumpInHelper(Cells &cells) { bump(cells); }

/// The environment holds this very string.
char order[] = "GPUC_MOCK_FAIL=?uMemcpyDtoHAsync_v2=999";
int firstBadStep = 0;

/// It makes no call, which would bring the data back.
void failFrom(int step) { order[sizeof "GPUC_MOCK_FAIL"] = step >= firstBadStep ? 'c' : '?'; }

/// Each case returns how many stale values it has seen.
int probe(Cells &u, int count) {
  int stale = 0;
  for (int step = 0; step < count; ++step) {
    failFrom(step);
    bump(u);
    if (u[0] != step + 1)
      std::printf("stale %d\n", ++stale);
  }
  return stale;
}

/// The landing pad frees the local vector, so it must not find the two half swapped.
int swapThenProbe(Cells &u, int count) {
  Cells next(u.size());
  int stale = 0;
  for (int step = 0; step < count; ++step) {
    failFrom(step);
    bumpInHelper(next);
    std::swap(u, next);
    if (step % 2 == 1 && u[0] != step / 2 + 1)
      std::printf("stale %d\n", ++stale);
  }
  return stale;
}

int sumOnHost(Cells &u, int count) {
  int stale = 0;
  for (int step = 0; step < count; ++step) {
    failFrom(step);
    bump(u);
    int sum = 0;
    for (const int cell : u)
      sum += cell;
    stale += sum != step + 1 ? 1 : 0;
  }
  return stale;
}

/// A store needs nothing back.
int wallThenLaunch(Cells &u, int count) {
  for (int step = 0; step < count; ++step) {
    failFrom(step);
    u.back() = step;
    bump(u);
  }
  return u[0] != count ? 1 : 0;
}

int untilItIsLargeEnough(Cells &u, int count) {
  int step = 0;
  do {
    failFrom(step++);
    bump(u);
  } while (u[0] < count && step < 100);
  return step != count ? 1 : 0;
}

/// The handler gets the values of the step that has failed, though the next has begun.
int probeFirst(Cells &u, int count) {
  Cells next(u.size());
  int step = 0, stale = 0;
  try {
    for (; step < count; ++step) {
      stale += u[0] != (step + 1) / 2 ? 1 : 0;
      failFrom(step);
      bump(next);
      std::swap(u, next);
    }
  } catch (const gpuc::error &) {
    if (step != firstBadStep || u.size() != next.size() || u.data() == next.data())
      return 1;
    throw;
  }
  return stale;
}

/// No landing pad is known to fit once a host loop has written.
int afterAHostLoop(Cells &u, int count) {
  Cells other(u.size());
  int stale = 0;
  for (int step = 0; step < count; ++step) {
    failFrom(step);
    bump(u);
    for (int &cell : other)
      cell += step;
    stale += u[other[1] % 2] == -1 ? 1 : 0;
  }
  return stale;
}

void check(const char *name, int (*given)(Cells &, int)) {
  // The optimiser must not see through the call.
  int (*const volatile loop)(Cells &, int) = given;
  int errors = 0, stale = 0;
  for (firstBadStep = 0; firstBadStep <= steps; ++firstBadStep) {
    Cells u(1000);
    try {
      stale += loop(u, steps);
    } catch (const gpuc::error &error) {
      errors += std::string(error.what()).find("cannot bring back") != std::string::npos ? 1 : 0;
    }
    failFrom(-1);
    const int before = u.at(0);
    bump(u);
    stale += u.at(0) != before + 1 ? 1 : 0;
  }
  std::cout << name << ": " << errors << " errors, " << stale << " stale\n";
}

} // namespace

int main(int argc, char **) {
  putenv(order);
  // ENDS: gpuc: error: cannot bring back what kernels have written: cuMemcpyDtoH
  // ENDS-NEXT: the handler has a gpuc::error
  std::set_terminate([] {
    try {
      throw;
    } catch (const gpuc::error &) {
      std::fputs("the handler has a gpuc::error\n", stderr);
    }
    std::_Exit(3);
  });
  if (argc > 1)
    check("afterAHostLoop", afterAHostLoop);
  // CHECK-NOT: stale
  // CHECK: probe: 6 errors, 0 stale
  // CHECK-NEXT: swapThenProbe: 6 errors, 0 stale
  // CHECK-NEXT: sumOnHost: 6 errors, 0 stale
  // CHECK-NEXT: wallThenLaunch: 6 errors, 0 stale
  // CHECK-NEXT: untilItIsLargeEnough: 6 errors, 0 stale
  // CHECK-NEXT: probeFirst: 6 errors, 0 stale
  check("probe", probe);
  check("swapThenProbe", swapThenProbe);
  check("sumOnHost", sumOnHost);
  check("wallThenLaunch", wallThenLaunch);
  check("untilItIsLargeEnough", untilItIsLargeEnough);
  check("probeFirst", probeFirst);
}
