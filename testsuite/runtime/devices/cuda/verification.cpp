// A launch is verified once, and again when its rows change. Swapped tables are two launches.
//
// REQUIRES: nvptx
// RUN: %gpuc --offload-arch=sm_90 %s -o %t
// RUN: env LD_LIBRARY_PATH=%mocks/cuda GPUC_DEVICE=cuda GPUC_MOCK_LOG=1 %t 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=_inspector
#include <gpuc/gpuc.hpp>

#include <cstdio>

int main() {
  using Table = std::vector<std::vector<int>>;
  Table a(4, std::vector<int>(8)), b = a;
  const auto step = [&](const char *title) {
    std::fprintf(stderr, "%s\n", title);
    gpuc::parallel_for(gpuc::grid{4, 8}, [&](int j, int i) { b[j][i] = a[j][i] + 1; });
    a.swap(b);
  };
  // CHECK: there
  // CHECK: _inspector
  step("there");
  // CHECK: back
  // CHECK: _inspector
  step("back");
  for (int k = 0; k < 6; ++k)
    step("again");
  a[1].swap(a[2]);
  // CHECK: changed
  // CHECK: _inspector
  step("changed");
}
