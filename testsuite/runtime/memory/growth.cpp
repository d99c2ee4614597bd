// Data that grows leaves few spare blocks behind, and a limit on the process counts as a full
// device.
//
// RUN: %gpuc --offload-arch=none -O2 -fno-gpuc-defer -I%src %s -o %t
// RUN: env GPUC_DEVICE=cpu-isolated GPUC_THREADS=1 %t | FileCheck %s
#include "testsuite/support/heap.h"

#include <gpuc/gpuc.hpp>

#include <cstdio>
#include <cstring>
#include <fstream>
#include <sys/resource.h>
#include <unistd.h>

namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

void bump(std::vector<char> &cells) {
  gpuc::parallel_for(cells.size(), [&](std::size_t i) { ++cells[i]; });
}

std::size_t allocated() { return heapStatistics().uordblks + heapStatistics().hblkhd; }

} // namespace

int main() { // NOLINT(bugprone-exception-escape)
  // A block of every size would take more than 200 MiB.
  // CHECK: bounded: 1
  std::vector<char> cells;
  cells.reserve(12 * mebibyte);
  std::size_t most = 0;
  while (cells.size() < 12 * mebibyte) {
    cells.resize(cells.size() + mebibyte / 8);
    bump(cells);
    most = std::max(most, allocated());
  }
  std::printf("bounded: %d\n", most < 100 * mebibyte);

  // CHECK-NEXT: less is free than it needs: 1
  cells.resize(128 * mebibyte);
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = pages * sysconf(_SC_PAGESIZE) + 16 * mebibyte;
  setrlimit(RLIMIT_AS, &limit);
  try {
    bump(cells);
  } catch (const gpuc::error &failure) {
    const std::string text = failure.what();
    const auto after = [&](const std::string &words) {
      return std::stoull(text.substr(text.find(words) + words.size()));
    };
    std::printf("less is free than it needs: %d\n", after("bytes, and ") < after(" needs "));
  }
}
