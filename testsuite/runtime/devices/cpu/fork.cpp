// On the CPU, the child of a fork gets threads of its own.
//
// RUN: %gpuc --offload-arch=none %s -o %t
// RUN: env GPUC_DEVICE=cpu GPUC_THREADS=4 %t
#include <gpuc/gpuc.hpp>

#include <sys/wait.h>
#include <unistd.h>

static bool sums() {
  return gpuc::reduce(10'000, 0, std::plus<>{}, [](int i) { return i % 2; }) == 5000;
}

int main() { // NOLINT(bugprone-exception-escape)
  if (!sums())
    return 1;
  if (fork() == 0)
    return sums() ? 0 : 1;
  int status = -1;
  wait(&status);
  return status == 0 && sums() ? 0 : 1;
}
