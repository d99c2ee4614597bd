// Deferred launches throw their own errors. The stand-in libcuda fails what it is told to.
//
// REQUIRES: nvptx
// RUN: %gpuc --offload-arch=sm_90 -O2 %s -o %t
// DEFINE: %{run} = env LD_LIBRARY_PATH=%mocks/cuda GPUC_DEVICE=cuda
// DEFINE: %{fail} = %{run} GPUC_MOCK_KERNEL_FAILS=1 %t
// RUN: %{run} GPUC_MOCK_LOG=1 %t chained 2>&1 | FileCheck %s --check-prefix=WAITS
// RUN: %{fail} chained 2>&1 | FileCheck %s --check-prefixes=CHECK,EARLY
// RUN: %{fail} helpers 2>&1 | FileCheck %s --check-prefixes=CHECK,EARLY
// RUN: %{fail} emptyReduction 2>&1 | FileCheck %s --check-prefixes=CHECK,EARLY
// RUN: %{fail} emptyHelper 2>&1 | FileCheck %s --check-prefixes=CHECK,EARLY
// RUN: %{fail} refusedHelper 2>&1 | FileCheck %s --check-prefixes=CHECK,EARLY
// RUN: %{fail} visibleStore 2>&1 | FileCheck %s --check-prefixes=CHECK,OWN
// RUN: %{fail} otherHandler 2>&1 | FileCheck %s --check-prefixes=CHECK,OWN
// RUN: %{run} GPUC_MOCK_KERNEL_FAILS=1 GPUC_MOCK_LOG=1 %t writingReduction 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WRITES
#include "Inputs/cases.h"

namespace {

int progress = 0;

[[gnu::always_inline]] inline void mayFail(Vector &u) {
  // CHECK: caught kernel at {{.*}}errors.cpp:[[@LINE+3]]: {{.*}}fail(1)
  // EARLY-SAME: returned early
  // OWN-NOT: returned early
  gpuc::parallel_for(u.size(), [&](std::size_t i) { u[i] < 0 ? gpuc::fail(1) : void(++u[i]); });
  // CHECK: progress 0
}

[[gnu::always_inline]] inline double sum(const Vector &u, std::size_t count) {
  return gpuc::reduce(count, 0.0, std::plus<>{}, [&](std::size_t i) { return u[i]; });
}

[[gnu::noinline]] void mayFailHelper(Vector &u) { mayFail(u); }
[[gnu::noinline]] double sumHelper(const Vector &u, std::size_t count) { return sum(u, count); }

template <class Step> void attempt(Step step) {
  Vector u = ramp();
  gpuc::synchronize();
  try {
    for (int k = 0; k < opaque(3); ++k)
      progress += 1 + static_cast<int>(step(u));
  } catch (const gpuc::error &error) {
    std::fprintf(stderr, "caught %s\n", error.what());
  }
  // Nothing is left to be thrown.
  gpuc::synchronize();
  std::fprintf(stderr, "progress %d\n", progress);
}

// One wait serves a kernel that can fail and the reduction that follows.
// WAITS-COUNT-3: mock: launch
// WAITS-NEXT: mock: launch
// WAITS-NEXT: mock: wait
// WAITS-NEXT: mock: launch
// WAITS-NEXT: mock: launch
// WAITS-NEXT: mock: wait
void chained() {
  attempt([](Vector &u) { return mayFail(u), sum(u, u.size()); });
}

void helpers() {
  attempt([](Vector &u) { return mayFailHelper(u), sumHelper(u, u.size()); });
}

void emptyReduction() {
  attempt([count = opaque(0)](Vector &u) { return mayFail(u), sum(u, count); });
}

void emptyHelper() {
  attempt([count = opaque(0)](Vector &u) { return mayFailHelper(u), sumHelper(u, count); });
}

void refusedHelper() {
  attempt([count = opaque(-1)](Vector &u) { return mayFailHelper(u), sumHelper(u, count); });
}

void visibleStore() {
  attempt([](Vector &u) { return mayFail(u), progress = 100, sum(u, u.size()); });
}

void otherHandler() {
  attempt([](Vector &u) {
    mayFail(u);
    try {
      return sum(u, u.size());
    } catch (const gpuc::error &) {
      return 100.0;
    }
  });
}

// WRITES: mock: launch
// WRITES-NOT: mock: launch
// WRITES: caught {{.*}}fail(1)
void writingReduction() {
  attempt([](Vector &u) {
    mayFail(u);
    return gpuc::reduce(u.size(), 0.0, std::plus<>{}, [&](std::size_t i) { return ++u[i]; });
  });
}

} // namespace

int main(int argc, char **argv) {
  return runCases(argc, argv,
                  {CASE(chained), CASE(helpers), CASE(emptyReduction), CASE(emptyHelper),
                   CASE(refusedHelper), CASE(visibleStore), CASE(otherHandler),
                   CASE(writingReduction)});
}
