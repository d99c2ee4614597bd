// -Rgpuc says what each loop of launches saves, or which line prevents it.
//
// RUN: %gpuc --offload-arch=none -O2 -Rgpuc -fno-caret-diagnostics -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not="comes back" --implicit-check-not="loop of"
#include <gpuc/gpuc.hpp>

#include <atomic>
#include <iostream>
#include <vector>

using Vector = std::vector<double>;

void save(const Vector &);

[[gnu::noinline]] static void halve(const Vector &u, Vector &next) {
  gpuc::parallel_for(u.size(), [&](std::size_t i) { next[i] = u[i] / 2; });
}

void stays(Vector &u, Vector &next, int steps) {
  // CHECK: remarks.cpp:[[@LINE+3]]:3: remark: loop of launches: data stays on the device from step
  // CHECK-NEXT: saves copying in: u{{$}}
  // CHECK-NEXT: saves copying out: next{{$}}
  for (int step = 0; step < steps; ++step) {
    halve(u, next);
    std::swap(u, next);
    std::cout << step << ' ' << u.at(0) << std::endl;
  }
}

[[gnu::noinline]] static void saveAtTimes(const Vector &u, int step) {
  if (step % 100 == 0)
    save(u);
}

void sometimes(Vector &u, Vector &next, int steps) {
  // CHECK: remarks.cpp:[[@LINE+2]]:3: remark: loop of launches: data stays on the device, except
  // CHECK: remarks.cpp:[[@LINE-5]]:5: remark: data comes back for a call of 'save', whose body is
  for (int step = 0; step < steps; ++step) {
    halve(u, next);
    saveAtTimes(next, step);
  }
}

void never(Vector &u, Vector &next, const std::atomic<bool> &stop, void (*observe)(),
           const char *format) {
  // CHECK: remarks.cpp:[[@LINE+2]]:3: remark: loop of launches: {{.*}} is copied at every step
  // CHECK: remarks.cpp:[[@LINE+1]]:{{.*}} data comes back for an atomic operation
  while (!stop) {
    halve(u, next);
    // CHECK: remarks.cpp:[[@LINE+1]]:5: remark: data comes back for a virtual call, or one through
    observe();
    // CHECK: remarks.cpp:[[@LINE+1]]:5: remark: data comes back for a format that is not constant
    std::printf(format, 1);
  }
}

void sweeps(Vector &u, Vector &old, int side, int steps) {
  // CHECK: remarks.cpp:[[@LINE+1]]:3: remark: loop of launches: data stays on the device, except
  for (int step = 0; step < steps; ++step) {
    // CHECK: remarks.cpp:[[@LINE+1]]:{{.*}} data comes back {{.*}} this copy or fill covers
    std::copy(u.begin(), u.end(), old.begin());
    halve(old, u);
    // CHECK: remarks.cpp:[[@LINE+1]]:5: remark: data comes back {{.*}} this loop spans {{.*}} kernel
    for (std::ptrdiff_t row = 0; row < side; ++row)
      u[row * side] = u[row * side + 1];
  }
}

void housekeeping(Vector &u, Vector &history, gpuc::buffer<double> &probes, int steps) {
  // CHECK: remarks.cpp:[[@LINE+1]]:3: remark: loop of launches: data stays on the device from step
  for (int step = 0; step < steps; ++step) {
    Vector scratch(u.size());
    halve(u, scratch);
    history.push_back(probes.read()[0]);
    std::cout << std::to_string(step);
  }
}

[[gnu::noinline]] static void last(Vector &u, Vector &next) { halve(u, next); }

[[gnu::noinline]] void first(Vector &u, Vector &next) {
  halve(next, u);
  [[clang::musttail]] return last(u, next);
}

void otherCauses(Vector &u, Vector &next, int steps) {
  // CHECK: remarks.cpp:[[@LINE+2]]:3: remark: loop of launches
  // CHECK: remarks.cpp:[[@LINE-5]]:{{.*}} data comes back for a call that is marked 'musttail'
  for (int step = 0; step < steps; ++step) {
    // CHECK: remarks.cpp:[[@LINE+1]]:5: remark: data comes back for 'gpuc::set_device', if the
    gpuc::set_device(step % 2);
    halve(u, next);
    first(u, next);
  }
}
