// Each way in which the host could see stale data, or lose a write, gives the serial results.
//
// RUN: clang++ -std=c++20 -I%src/runtime/include -pthread %s %S/Inputs/strong.cpp -o %t.serial
// RUN: %gpuc --offload-arch=none -O2 -march=native %s %S/Inputs/strong.cpp -o %t
// RUN: %python %S/Inputs/check_cases.py %t.serial %t | FileCheck %s
// RUN: %gpuc --offload-arch=none -O2 -flto=thin -fuse-ld=lld %s %S/Inputs/strong.cpp -o %t
// RUN: %python %S/Inputs/check_cases.py %t.serial %t | FileCheck %s
#include "Inputs/cases.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <coroutine>
#include <csetjmp>
#include <cstdarg>
#include <fstream>
#include <iostream>
#include <span>
#include <sys/mman.h>
#include <thread>
#include <ucontext.h>
#include <unistd.h>

/// Inputs/strong.cpp replaces it with one that reads the data.
[[gnu::weak]] double replaced(const double *) { return 0; }

/// A row's length lies in data that a kernel writes.
struct Row {
  double *first;
  const double *length;
};
template <> struct gpuc::buffer_traits<Row> {
  static std::size_t first(const Row &row) { return static_cast<std::size_t>(*row.length); }
};

namespace {

[[gnu::noinline]] void launch(Vector &u) { increment(u); }

/// Has `use` between launches, and prints what it returns.
template <class Use> [[gnu::always_inline]] void between(Use use) {
  Vector u = ramp();
  for (int step = 0; step < opaque(3); ++step) {
    launch(u);
    std::printf("%g\n", static_cast<double>(use(u)));
  }
  show(u);
}

// The first line shows that this file's launches are deferred at all.
// CHECK: nothing: 1.0 in, 1.0 out
void nothing() {
  between([](Vector &) { return 0; });
}

void vectorised() {
  between([](Vector &u) {
    for (int i = 0; i < n / 2; ++i)
      if (u[i] > 5)
        u[n / 2 + i] = u[i];
    return u[n - 1];
  });
}

void gathered() {
  between([](Vector &u) {
    long sum = 0;
    for (int i = 0; i < 4096; ++i)
      sum += static_cast<int>(u[i * i % n]);
    return sum;
  });
}

/// The loop's count and start are far beyond what it uses.
void overEstimated() {
  between([](Vector &u) {
    const std::size_t most = SIZE_MAX / opaque(2), skipped = opaque(40);
    double sum = 0;
    for (std::size_t i = 0; i < most && sum < 5000; ++i)
      sum += i < skipped ? 1 : u[i - skipped];
    return sum;
  });
}

struct Block {
  double values[8];
};
[[gnu::noinline]] double byValueCallee(Block block) { return block.values[opaque(5)]; }
void byValue() {
  between([](Vector &u) { return byValueCallee(*reinterpret_cast<Block *>(u.data())); });
}

[[gnu::noinline]] double variadicCallee(int index, ...) {
  va_list rest;
  va_start(rest, index);
  const double value = va_arg(rest, double *)[index];
  va_end(rest);
  return value;
}
void variadic() {
  between([](Vector &u) { return variadicCallee(3, u.data()); });
}

[[gnu::noinline, gnu::pure]] double pureCallee(const double *__restrict values) {
  return values[3];
}
void pureAndRestrict() {
  between([](Vector &u) { return pureCallee(u.data()); });
}

void weak() {
  between([](Vector &u) { return replaced(u.data()); });
}

void assembly() {
  between([](Vector &u) {
    double value = 0;
    asm volatile("movsd (%1), %0" : "=x"(value) : "r"(u.data()) : "memory");
    return value;
  });
}

void volatileAndAtomic() {
  between([](Vector &u) { return *static_cast<volatile double *>(&u[1]); });
  between([](Vector &u) { return std::atomic_ref(u[2]).fetch_add(1, std::memory_order_relaxed); });
}

/// Nothing but a fence and a relaxed store hands the data over.
void otherThread() {
  Vector u = ramp();
  std::atomic<int> turn = 0;
  std::thread reader([&] {
    for (int step = 0; step < 3; ++step) {
      while (turn != 1)
        std::this_thread::yield();
      u[5] *= 2;
      turn = 0;
    }
  });
  for (int step = 0; step < opaque(3); ++step) {
    launch(u);
    std::atomic_thread_fence(std::memory_order_release);
    turn.store(1, std::memory_order_relaxed);
    while (turn != 0)
      ;
  }
  reader.join();
  show(u);
}

[[gnu::noinline]] void launchOn(std::span<double> u) {
  gpuc::parallel_for(u.size(), [&](std::size_t i) { u[i] += 1; });
}

void reallocation() {
  auto *values = static_cast<double *>(std::calloc(8, sizeof(double)));
  for (int size = 8; size < opaque(5000); size *= 2) {
    launchOn({values, values + size});
    // NOLINTNEXTLINE(bugprone-suspicious-realloc-usage): a failure may end the test.
    values = static_cast<double *>(std::realloc(values, 2 * size * sizeof(double)));
    std::copy_n(values, size, values + size);
  }
  std::printf("%g\n", values[4000]);
  std::free(values);
}

void sameAddress() {
  between([](Vector &u) {
    auto *first = new std::array<double, 200>();
    launchOn(*first);
    delete first;
    // Nothing that the pass sees writes this memory.
    auto *second = static_cast<double *>(std::calloc(200, sizeof(double)));
    launchOn({second, 200});
    launch(u);
    const double value = second[100];
    std::free(second);
    return value;
  });
}

[[gnu::noinline]] void leaveOnStack(double start) {
  std::array<double, 64> own{start};
  launchOn(own);
}
[[gnu::noinline]] double reuseStack(Vector &u) {
  std::array<double, 64> own{};
  launchOn(std::span(own).first(8));
  launch(u);
  return std::accumulate(own.begin(), own.end(), 0.0);
}
void stack() {
  between([](Vector &u) {
    leaveOnStack(100);
    return reuseStack(u);
  });
}

void strings() {
  std::vector<char> text(5000, 'a');
  std::vector<int> written(1);
  for (int step = 1; step < opaque(4); ++step) {
    const auto write = [&] {
      gpuc::parallel_for(5000, [&](int i) { text[i] = i < 1500 * step ? text[i] % 20 + 'a' : 0; });
    };
    write();
    std::printf("%s|%d\n", text.data(), step);
    write();
    std::printf("%.3s|%d\n", text.data(), step);
    write();
    std::cout << text.data() << std::endl;
    gpuc::parallel_for(1, [&](int i) { written[i] += 100; });
    std::printf("abc%n\n", written.data());
    gpuc::parallel_for(1, [&](int i) { written[i] += step; });
    std::printf("%d\n", written[0]);
  }
}

const Vector *spied;
double seen;

void cookie() {
  const auto write = [](void *, const char *, std::size_t size) {
    seen += (*spied)[7];
    return static_cast<ssize_t>(size);
  };
  std::FILE *file = fopencookie(nullptr, "w", {nullptr, write, nullptr, nullptr});
  std::setvbuf(file, nullptr, _IONBF, 0);
  between([&](Vector &u) {
    spied = &u;
    std::fprintf(file, "%d", 1);
    return seen;
  });
}

struct SpyingBuffer : std::filebuf {
  int overflow(int character) override { return seen += (*spied)[7], character; }
  int sync() override { return seen += (*spied)[7], 0; }
};
struct SpyingFacet : std::num_put<char> {
  using num_put::do_put;
  iter_type do_put(iter_type out, std::ios_base &format, char fill, bool) const override {
    return do_put(out, format, fill, (*spied)[7]);
  }
};

void streams() {
  SpyingBuffer buffer;
  std::ostream own(&buffer);
  std::ofstream tied("/dev/null");
  tied.tie(&own);
  for (std::ostream *stream : {&own, static_cast<std::ostream *>(&tied)})
    between([&](Vector &u) { return spied = &u, *stream << 1, seen; });
  std::cout.imbue(std::locale(std::cout.getloc(), new SpyingFacet));
  between([](Vector &u) { return spied = &u, std::cout << true, 0; });
}

/// It has no landing pad, and neither has the function that allocates.
[[gnu::noinline]] void allocateTooMuch(Vector &u, char *&kept) {
  for (int step = 0; step < opaque(4); ++step) {
    launch(u);
    kept = new char[step < 2 ? 1 : std::size_t{1} << 60];
  }
}
[[gnu::noinline]] void writeTooMuch(Vector &u, std::ostream &stream) {
  for (int step = 0; step < opaque(1000); ++step) {
    launch(u);
    stream << step;
    stream.flush();
  }
}
void unwinding() {
  Vector u = ramp();
  char *kept = nullptr;
  std::ofstream full("/dev/full");
  full.exceptions(std::ios::badbit);
  try {
    allocateTooMuch(u, kept);
  } catch (const std::bad_alloc &) {
    show(u);
  }
  try {
    writeTooMuch(u, full);
  } catch (const std::exception &) {
    show(u);
  }
}

void failingKernel() {
  Vector u = ramp();
  try {
    for (int step = 0; step < opaque(10); ++step) {
      launch(u);
      gpuc::parallel_for(1, [&](int) {
        if (u[0] == 4)
          gpuc::fail(1);
      });
    }
  } catch (const gpuc::error &) {
    show(u);
  }
}

std::jmp_buf target;
void jump() {
  static Vector u = ramp();
  if (setjmp(target) == 0) {
    for (int step = 0;; ++step) {
      launch(u);
      if (step == opaque(3))
        std::longjmp(target, 1);
    }
  }
  show(u);
}

// NOLINTBEGIN(readability-identifier-naming): the language chooses the names.
struct Steps {
  struct promise_type {
    Steps get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};
// NOLINTEND(readability-identifier-naming)

Steps stepping(Vector &u) {
  std::array<double, 4> own{};
  for (int step = 0; step < 3; ++step) {
    launch(u);
    launchOn(own);
    launch(u);
    co_await std::suspend_always();
    u[0] += own[0];
  }
}
void coroutine() {
  Vector u = ramp();
  const Steps steps = stepping(u);
  while (!steps.handle.done()) {
    std::thread([&] { steps.handle.resume(); }).join();
    show(u);
  }
  steps.handle.destroy();
}

/// Its stack is not the thread's.
void fiber() {
  std::vector<char> memory(1 << 20);
  ucontext_t outer{}, inner{};
  getcontext(&inner);
  inner.uc_stack = {memory.data(), 0, memory.size()};
  inner.uc_link = &outer;
  makecontext(&inner, stack, 0);
  swapcontext(&outer, &inner);
}

void lengthFromData() {
  Vector lengths{4}, cells(100);
  const Row row{cells.data(), lengths.data()};
  for (int step = 0; step < opaque(5); ++step) {
    launch(lengths);
    gpuc::parallel_for(5 + step, [&](int i) { row.first[i] += 1; });
  }
  show(cells);
}

// CHECK: lengthFromData:
// CHECK: cleared: 3.0 in, 0.0 out
void cleared() {
  between([](Vector &u) {
    std::fill(u.begin(), u.end(), 0.0);
    return u[9];
  });
}

void shifted() {
  between([](Vector &u) {
    std::memmove(&u[100], &u[1], opaque(n / 2) * sizeof(double));
    return u[100] + u[n - 1];
  });
}

void twoMappings() {
  const int file = memfd_create("ring", 0);
  const auto map = [&] {
    return static_cast<double *>(
        mmap(nullptr, n * sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  };
  if (ftruncate(file, n * sizeof(double)) != 0)
    return;
  const std::span<double> u(map(), n), alias(map(), n);
  for (int step = 0; step < opaque(3); ++step) {
    gpuc::parallel_for(n, [&](int i) { u[i] += 1; });
    alias[5] *= 2;
  }
  std::printf("%g\n", u[5]);
}

void newHandler() {
  static Vector u = ramp();
  std::set_new_handler([] {
    show(u);
    std::fflush(stdout);
    std::_Exit(0);
  });
  for (int step = 0; step < opaque(3); ++step) {
    launch(u);
    const Vector scratch(step == 1 ? std::size_t{1} << opaque(55) : 1);
    u[0] = scratch[opaque(0)];
  }
}

/// The next block is likely to have the same address, and must not get the last one's data.
void directDelete() {
  Vector u = ramp();
  for (int step = 0; step < opaque(6); ++step) {
    const std::span block(static_cast<double *>(::operator new(n * sizeof(double))), n);
    std::ranges::fill(block, step);
    gpuc::parallel_for(n, [&](int i) { u[i] += ++block[i]; });
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    ::operator delete(reinterpret_cast<void *>(opaque(0)), std::size_t{1} << 60);
    if (step % 2 == 0)
      ::operator delete(block.data(), block.size_bytes());
    else
      ::operator delete(block.data());
  }
  show(u);
}

void leasesOfDeferredData() {
  Vector u = ramp(), v = ramp();
  const gpuc::resident none;
  for (int step = 0; step < opaque(8); ++step) {
    increment(u);
    increment(v);
    if (step % 4 == 0) {
      const gpuc::resident keep{u};
      increment(u);
    } else if (step % 4 == 1) {
      none.write(u)[7] += none.read(v)[9];
    } else if (step % 4 == 2) {
      v[1] += static_cast<double>(gpuc::native_write(u).size());
    }
    v[2] += u[7];
  }
  show(u);
  show(v);
}

} // namespace

int main(int argc, char **argv) {
  return runCases(argc, argv,
                  {CASE(nothing),
                   CASE(vectorised),
                   CASE(gathered),
                   CASE(overEstimated),
                   CASE(byValue),
                   CASE(variadic),
                   CASE(pureAndRestrict),
                   CASE(weak),
                   CASE(assembly),
                   CASE(volatileAndAtomic),
                   CASE(otherThread),
                   CASE(reallocation),
                   CASE(sameAddress),
                   CASE(stack),
                   CASE(strings),
                   CASE(cookie),
                   CASE(streams),
                   CASE(unwinding),
                   CASE(failingKernel),
                   CASE(jump),
                   CASE(coroutine),
                   CASE(fiber),
                   CASE(lengthFromData),
                   CASE(cleared),
                   CASE(shifted),
                   CASE(twoMappings),
                   CASE(newHandler),
                   CASE(directDelete),
                   CASE(leasesOfDeferredData)});
}
