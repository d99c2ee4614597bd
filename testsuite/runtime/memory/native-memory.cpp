// Kernels use a native_memory where it lies, with all their checks, and nothing moves. On
// cpu-isolated any block of the host's can stand for the device's memory.
//
// RUN: %gpuc %gpus -O2 %s -o %t
// RUN: env GPUC_DEVICE=cpu-isolated:2 GPUC_REPORT=1 %t 2>&1 | FileCheck %s --check-prefixes=CHECK,OWN
// RUN: env GPUC_DEVICE=cpu %t | FileCheck %s
#include <gpuc/gpuc.hpp>

#include <numeric>
#include <sys/wait.h>
#include <unistd.h>

namespace {

constexpr int count = 10'000;

void expectError(auto call) try {
  call();
  std::puts("no error");
} catch (const gpuc::error &error) {
  std::puts(error.what());
}

void add(gpuc::view<int> cells, int amount) {
  gpuc::parallel_for(cells.size(), [=](int i) { cells[i] += amount; });
}

void scatter(gpuc::view<int> cells, gpuc::view<const int> places) {
  gpuc::parallel_for(places.size(), [=](int i) { cells[places[i]] = i; });
}

} // namespace

int main() try {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  std::vector<int> first(count, 1), second(count);
  std::iota(second.rbegin(), second.rend(), 0);
  {
    const gpuc::native_memory memory(first.data(), count);
    const gpuc::native_memory part(first.data() + 10, 5);
    for (int step = 0; step < 5; ++step)
      add(memory.view(), 2);
    if (fork() == 0)
      _exit(0);
    wait(nullptr);
    add(part.view(), 100);
  }
  // CHECK: 11 111 11
  std::printf("%d %d %d\n", first[9], first[10], first.back());
  {
    const gpuc::native_memory cells(first.data(), count), places(second.data(), count);
    for (int step = 0; step < 3; ++step)
      scatter(cells.view(), places.view());
    gpuc::parallel_for(1, [list = places.view()](int) { list[0] = list[1]; });
    // CHECK-NEXT: data race on 'cells'
    expectError([&] { scatter(cells.view(), places.view()); });
  }
  // CHECK-NEXT: 9999 0
  std::printf("%d %d\n", first.front(), first.back());
  // CHECK-NEXT: index 10000 is out of bounds
  expectError([&] {
    const gpuc::native_memory memory(first.data(), count);
    gpuc::parallel_for(count, [cells = memory.view()](int i) { cells[i + 1] = i; });
  });
  if (gpuc::device_count() == 1)
    return 0;

  const gpuc::native_memory half(first.data(), count / 2);
  // OWN-NEXT: 'cells' reaches beyond its native_memory
  expectError([&] { add(gpuc::view(first.data(), count), 1); });
  // OWN-NEXT: a native_memory overlaps data of the host's, or a part of another
  expectError([&] { const gpuc::native_memory all(first.data(), count); });
  // OWN-NEXT: the host asks for a native_memory
  expectError([&] { static_cast<void>(gpuc::resident(second).read(half.view())); });
  gpuc::set_device(1);
  // OWN-NEXT: 'cells' is a native_memory on cpu-isolated{{.*}}, and this kernel runs on cpu-isolated/1
  expectError([&] { add(half.view(), 1); });
  // OWN: bytes to the device 0
  // OWN-NEXT: bytes from the device 0
} catch (const gpuc::error &error) {
  std::puts(error.what());
  return 1;
}
