// Each call of the vendor's library fails in turn. The program then gets the right answer or a
// gpuc::error, can go on afterwards, and has lost no memory. The stand-in's kernels add 1 to the
// first element of each buffer.
//
// REQUIRES: nvptx
// RUN: %gpuc --offload-arch=sm_90 -O2 -fsanitize=leak %s -L%mocks/cuda -lcuda -pthread -o %t
// RUN: env LD_LIBRARY_PATH=%mocks/cuda GPUC_DEVICE=cuda GPUC_MOCK_KERNELS=increment \
// RUN:   GPUC_MOCK_CUDA_DEVICES=2 %t 2> %t.log | FileCheck %s
// CHECK: status 2: {{[1-9][0-9]+}} calls, {{[1-9][0-9]*}} errors
// CHECK: status 999: {{[1-9][0-9]+}} calls, {{[1-9][0-9]+}} errors
#include <gpuc/gpuc.hpp>

#include <sanitizer/lsan_interface.h>
#include <sys/wait.h>
#include <unistd.h>

extern "C" long gpucMockCount(const char *name);

namespace {

constexpr int count = 1000;

template <class Cells> void bump(Cells &cells) {
  gpuc::parallel_for(count, [&](int i) { ++cells[i]; });
}

/// Whether all the answers are right.
bool work() {
  gpuc::set_device(0);
  std::vector<int> plain(count);
  std::vector<int> kept(count);
  gpuc::buffer<int> owned(count);
  bump(plain);
  int probes = 0;
  for (int step = 0; step < 3; ++step) {
    bump(plain);
    probes += plain[0];
  }
  {
    const gpuc::resident keep{kept};
    bump(kept);
    keep.write(kept)[0] += 10;
    bump(owned);
    gpuc::set_device(1);
    bump(kept);
    bump(owned);
    std::ignore = gpuc::native_write(plain);
    std::ignore = gpuc::reduce(count, 0, std::plus<>{}, [](int i) { return i; });
  }
  return probes == 9 && plain[0] == 4 && kept[0] == 12 && owned.read()[0] == 2;
}

/// A request that no card can meet empties the pools.
long bytesInUse() {
  const gpuc::view<char> huge(reinterpret_cast<char *>(1ULL << 48), 1LL << 40);
  for (const int device : {0, 1}) {
    gpuc::set_device(device);
    try {
      const gpuc::resident keep{huge};
    } catch (const gpuc::error &) { // NOLINT(bugprone-empty-catch)
    }
  }
  return gpucMockCount("device_bytes");
}

enum Result : std::uint8_t { Right = 10, Thrown, Wrong };

/// In a process of its own, so that the set-up fails too. `report` gets the bytes that stay in use.
Result attempt(const std::string &failure, int report) {
  setenv("GPUC_MOCK_FAIL", failure.c_str(), 1);
  Result result = Thrown;
  try {
    result = work() ? Right : Wrong;
  } catch (const gpuc::error &) { // NOLINT(bugprone-empty-catch)
  }
  unsetenv("GPUC_MOCK_FAIL");
  try {
    gpuc::synchronize();
  } catch (const gpuc::error &) { // NOLINT(bugprone-empty-catch): found by a destructor's wait.
  }
  const long bytes = work() && __lsan_do_recoverable_leak_check() == 0 ? bytesInUse() : -1;
  return write(report, &bytes, sizeof bytes) == sizeof bytes ? result : Wrong;
}

} // namespace

int main() { // NOLINT(bugprone-exception-escape)
  std::array<int, 2> pipes{};
  if (pipe(pipes.data()) != 0)
    return 1;
  long expected = -2;
  for (const int status : {2, 999}) {
    int errors = 0;
    int call = 0;
    // The first round has no failure. The last ones lie beyond the last call.
    for (int quiet = 0; quiet < 40; ++call) {
      const std::string nth = std::to_string(call == 0 ? 1'000'000 : call);
      if (fork() == 0)
        _exit(attempt("*=" + std::to_string(status) + "@" + nth, pipes[1]));
      int ended = 0;
      wait(&ended);
      const int result = WIFEXITED(ended) ? WEXITSTATUS(ended) : -1;
      long bytes = -1;
      if ((result == Right || result == Thrown) && read(pipes[0], &bytes, sizeof bytes) < 0)
        return 1;
      expected = expected == -2 ? bytes : expected;
      if (bytes < 0 || bytes != expected) {
        std::printf("call %d: result %d, and %ld bytes for %ld\n", call, result, bytes, expected);
        return 1;
      }
      errors += result == Thrown ? 1 : 0;
      quiet = result == Thrown ? 0 : quiet + 1;
    }
    std::printf("status %d: %d calls, %d errors\n", status, call, errors);
    std::fflush(stdout);
  }
}
