// Loops of launches, as users write them, move each array at most once each way, and a page for
// each element that the host uses in between. A page is 0.03 arrays.
//
// RUN: clang++ -std=c++20 -I%src/runtime/include -pthread %s -o %t.serial
// RUN: %gpuc --offload-arch=none -O2 %s -o %t
// RUN: %python %S/Inputs/check_cases.py %t.serial %t | FileCheck %s
#include "Inputs/cases.h"

#include <chrono>
#include <cmath>
#include <complex>
#include <ctime>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <span>
#include <thread>
#include <utility>

namespace {

// CHECK: heat: 2.0 in, 1.0 out
void heat() {
  const int side = opaque(128);
  const gpuc::range inside{1, side - 1};
  Vector u = ramp(), next = u;
  for (int step = 0; step < 1000; ++step) {
    gpuc::parallel_for(gpuc::grid{inside, inside}, [&](int j, int i) {
      const int at = j * side + i;
      next[at] = u[at] + 0.2 * (u[at - 1] + u[at + 1] + u[at - side] + u[at + side] - 4 * u[at]);
    });
    std::swap(u, next);
  }
  show(u);
}

double dot(const Vector &u, const Vector &v) {
  return gpuc::reduce(u.size(), 0.0, std::plus<>{}, [&](std::size_t i) { return u[i] * v[i]; });
}

/// The matrix has `diagonal`, and -1 on either side of it.
void multiply(const Vector &diagonal, const Vector &x, Vector &y) {
  const int rows = static_cast<int>(x.size());
  gpuc::parallel_for(rows, [&](int i) {
    y[i] = (3 + diagonal[i]) * x[i] - (i > 0 ? x[i - 1] : 0) - (i + 1 < rows ? x[i + 1] : 0);
  });
}

// The launches before and after the loop join it. `b`, `diagonal` and `x` go in; the other three
// start on the device. Only `x` comes back.
// CHECK-NEXT: conjugateGradients: 3.0 in, 1.0 out
void conjugateGradients() {
  const Vector diagonal = ramp(), b = ramp();
  Vector x(n), r(n), p(n), q(n);
  gpuc::parallel_for(n, [&](int i) { r[i] = p[i] = b[i]; });
  const double goal = 1e-24 * dot(b, b);
  int iterations = 0;
  for (double rho = dot(r, r); rho > goal; ++iterations) {
    multiply(diagonal, p, q);
    const double curvature = dot(p, q);
    if (curvature <= 0)
      throw std::runtime_error("iteration " + std::to_string(iterations) + " found no descent");
    const double alpha = rho / curvature;
    gpuc::parallel_for(n, [&](int i) {
      x[i] += alpha * p[i];
      r[i] -= alpha * q[i];
    });
    const double previous = std::exchange(rho, dot(r, r));
    gpuc::parallel_for(n, [&](int i) { p[i] = r[i] + rho / previous * p[i]; });
  }
  std::printf("%d %.8g\n", iterations > 10, dot(b, x));
  show(x);
}

// CHECK-NEXT: bookkeeping: 1.0 in, 0.0 out
void bookkeeping() {
  Vector u = ramp(), history;
  double time = 0;
  for (int step = 0; step < opaque(50); ++step) {
    increment(u);
    time += std::pow(0.9, step) + std::erf(time) + std::lround(time);
    history.push_back(std::sqrt(dot(u, u)) + time);
  }
  show(history);
}

// CHECK-NEXT: printing: 1.0 in, 0.0 out
void printing() {
  Vector u = ramp();
  const std::string label(opaque(40), 'x');
  std::ofstream log("/dev/null");
  for (int step = 0; step < opaque(20); ++step) {
    increment(u);
    std::cout << "step" << std::endl;
    const double norm = dot(u, u);
    std::printf("%s %3d %g\n", label.c_str(), step, norm);
    std::fflush(stdout);
    std::cout << label << ' ' << std::setw(4) << step << std::scientific << norm << std::endl;
    log << std::to_string(step) << norm << '\n';
  }
}

// CHECK-NEXT: timing: 1.0 in, 1.0 out
void timing() {
  Vector u = ramp();
  std::chrono::duration<double> spent{};
  for (int step = 0; step < opaque(20); ++step) {
    const auto start = std::chrono::steady_clock::now();
    increment(u);
    spent += std::chrono::steady_clock::now() - start;
  }
  std::printf("%d\n", spent.count() > 0);
  show(u);
}

// The host reads the array itself, so it comes back and need not go in again.
// CHECK-NEXT: everyTenthStep: 1.0 in, 4.0 out
void everyTenthStep() {
  Vector u = ramp();
  for (int step = 1; step <= opaque(45); ++step) {
    increment(u);
    if (step % 10 == 0)
      show(u);
  }
}

// CHECK-NEXT: everyTenthStepToAFile: 1.0 in, 1.1 out
void everyTenthStepToAFile() {
  Vector u = ramp();
  for (int step = 1; step <= opaque(45); ++step) {
    increment(u);
    if (step % 10 == 0)
      std::ofstream("/dev/null") << u[step];
  }
  show(u);
}

// CHECK-NEXT: probeAndSource: 1.3 in, 1.6 out
void probeAndSource() {
  Vector u = ramp();
  for (int step = 0; step < opaque(10); ++step) {
    increment(u);
    u[n / 2] += u[100];
  }
  show(u);
}

class Solver {
public:
  [[gnu::noinline]] void run(int steps) {
    while (stepsDone < steps)
      step();
  }
  [[nodiscard]] const Vector &result() const { return u; }

private:
  [[gnu::noinline]] void step() {
    relax(2);
    account();
  }
  [[gnu::noinline]] void relax(int depth) {
    increment(u);
    for (int k = 0; k < depth; ++k)
      relax(depth - 1);
  }
  [[gnu::noinline]] void account() { ++stepsDone; }

  Vector u = ramp();
  int stepsDone = 0;
};

// CHECK-NEXT: methods: 1.0 in, 1.0 out
void methods() {
  const auto solver = std::make_unique<Solver>();
  solver->run(opaque(20));
  show(solver->result());
}

[[gnu::noinline]] int stepsUntil(Vector &u, double limit, bool breaks) {
  int step = 0;
  for (; step < 1000; ++step) {
    increment(u);
    if (const double norm = dot(u, u); norm > limit && breaks)
      break;
    else if (norm > limit)
      return -step;
  }
  return step;
}

// CHECK-NEXT: breakAndReturn: 2.0 in, 2.0 out
void breakAndReturn() {
  for (const bool breaks : {true, false}) {
    Vector u = ramp();
    std::printf("%d\n", stepsUntil(u, 1e3 * n, breaks));
    show(u);
    std::thread([] {}).join();
  }
}

// CHECK-NEXT: exception: 1.5 in, 1.5 out
void exception() {
  Vector u = ramp();
  try {
    for (int step = 0;; ++step) {
      increment(u);
      u.at(1000 * step) += 0;
    }
  } catch (const std::out_of_range &) {
    show(u);
  }
}

// CHECK-NEXT: threads: 4.0 in, 2.0 out
void threads() {
  const Vector shared = ramp();
  Vector first = ramp(), second = ramp();
  const auto work = [&](Vector &u) {
    for (int step = 0; step < opaque(100); ++step)
      gpuc::parallel_for(n, [&](int i) { u[i] += shared[i]; });
  };
  std::thread other(work, std::ref(second));
  work(first);
  other.join();
  show(first);
  show(second);
}

// What is freed on the device never comes back.
// CHECK-NEXT: temporary: 1.0 in, 1.0 out
void temporary() {
  Vector u = ramp();
  for (int step = 0; step < opaque(20); ++step) {
    Vector twice(n);
    gpuc::parallel_for(n, [&](int i) { twice[i] = 2 * u[i]; });
    gpuc::parallel_for(n, [&](int i) { u[i] = twice[n - 1 - i] - u[i]; });
  }
  show(u);
}

// CHECK-NEXT: hostLoopOverOtherData: 1.0 in, 1.0 out
void hostLoopOverOtherData() {
  Vector u = ramp(), other = ramp(), v = ramp();
  for (int step = 0; step < opaque(20); ++step) {
    increment(u);
    for (int i = 0; i < n; ++i)
      other[i] += v[static_cast<int>(other[i]) % n];
  }
  show(u);
  show(other);
}

// The limit may be among the counts, so only its type bounds the host's loop.
// CHECK-NEXT: limitInMemory: 1.0 in, 1.0 out
void limitInMemory() {
  static std::vector<long> counts(8), limits(2, 8);
  Vector u = ramp();
  for (int step = 0; step < opaque(20); ++step) {
    increment(u);
    for (long i = 0; i < limits[step % 2]; ++i)
      counts[i] += i;
  }
  show(u);
  std::printf("%ld\n", counts[7]);
}

template <class T> struct Aligned {
  using value_type = T; // NOLINT(readability-identifier-naming)
  static constexpr std::align_val_t alignment{64};

  T *allocate(std::size_t count) {
    return static_cast<T *>(::operator new(count * sizeof(T), alignment));
  }
  void deallocate(T *data, std::size_t count) {
    ::operator delete(data, count * sizeof(T), alignment);
  }
  bool operator==(const Aligned &) const = default;
};

// CHECK-NEXT: ownAllocator: 1.0 in, 1.0 out
void ownAllocator() {
  Vector u = ramp();
  for (int step = 0; step < opaque(20); ++step) {
    std::vector<double, Aligned<double>> twice(n);
    gpuc::parallel_for(n, [&](int i) { twice[i] = 2 * u[i]; });
    gpuc::parallel_for(n, [&](int i) { u[i] = twice[n - 1 - i] - u[i]; });
  }
  show(u);
}

// CHECK-NEXT: buffersAndAccessors: 2.0 in, 2.2 out
void buffersAndAccessors() {
  Vector u = ramp(), kept = ramp();
  double sum = 0;
  const gpuc::resident keep{kept};
  for (int step = 0; step < opaque(20); ++step) {
    gpuc::set_device(0);
    gpuc::buffer<double> stage(n, gpuc::uninitialized);
    gpuc::parallel_for(n, [&](int i) { stage[i] = u[i] + ++kept[i]; });
    sum += stage.read(gpuc::range{3, 4})[0] + keep.read(std::span(kept).first(1))[0];
    sum += static_cast<double>(gpuc::native_read(stage).size());
    const gpuc::resident nested{kept};
    gpuc::parallel_for(n, [&](int i) { u[i] = stage[n - 1 - i]; });
  }
  std::printf("%g\n", sum);
  show(u);
}

// It outgrows its block once, and the next one has room for the rest. Its last page moves at each
// step.
// CHECK-NEXT: growingVector: 5.1 in, 5.1 out
void growingVector() {
  Vector u = ramp();
  u.reserve(std::size_t{2} * n);
  for (int step = 0; step < opaque(200); ++step) {
    for (int k = 0; k < opaque(8); ++k)
      u.push_back(step);
    increment(u);
  }
  show(u);
}

// CHECK-NEXT: growingSpan: 2.0 in, 2.0 out
void growingSpan() {
  Vector u = ramp();
  for (std::size_t half = 32; half <= static_cast<std::size_t>(opaque(n / 2)); half += 32) {
    const std::span active = std::span(u).subspan(n / 2 - half, 2 * half);
    gpuc::parallel_for(active.size(), [&](std::size_t i) { active[i] += 1; });
  }
  show(u);
}

// CHECK-NEXT: libraryCalls: 1.2 in, 1.2 out
void libraryCalls() {
  Vector u = ramp();
  for (int step = 1; step < opaque(10); ++step) {
    increment(u);
    const double x = step / 3.0;
    int exponent = 0;
    const double sum = std::lgamma(x) + std::tgamma(x) + j0(x) + yn(2, x) + std::modf(x, &u[5]) +
                       std::frexp(x, &exponent) + std::remquo(x, 0.4, &exponent) +
                       std::nextafter(x, 9.0) + static_cast<double>(std::time(nullptr) > 0);
    std::cout << std::tanh(std::complex(x, sum)) << exponent << '\n';
  }
  show(u);
}

} // namespace

int main(int argc, char **argv) {
  return runCases(argc, argv,
                  {CASE(heat),
                   CASE(conjugateGradients),
                   CASE(bookkeeping),
                   CASE(printing),
                   CASE(timing),
                   CASE(everyTenthStep),
                   CASE(everyTenthStepToAFile),
                   CASE(probeAndSource),
                   CASE(methods),
                   CASE(breakAndReturn),
                   CASE(exception),
                   CASE(threads),
                   CASE(temporary),
                   CASE(hostLoopOverOtherData),
                   CASE(limitInMemory),
                   CASE(ownAllocator),
                   CASE(buffersAndAccessors),
                   CASE(growingVector),
                   CASE(growingSpan),
                   CASE(libraryCalls)});
}
