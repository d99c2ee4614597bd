// What teams overwrite does not go in, scratch that nothing has written is zero, and
// another compiler runs teams serially.
//
// RUN: %gpuc --offload-arch=none %s -o %t
// RUN: env GPUC_DEVICE=cpu-isolated GPUC_REPORT=%t.json %t blank | FileCheck %s --check-prefixes=CHECK,BLANK
// RUN: FileCheck %s --check-prefix=REPORT < %t.json
// RUN: clang++ -std=c++17 -I%src/runtime/include -fsanitize=address %s -o %t.serial
// RUN: %t.serial | FileCheck %s
//
// REPORT: "bytes_to_device": 1024,
// REPORT: "bytes_from_device": 1024,
#include <gpuc/gpuc.hpp>

#include <cstdio>
#include <vector>

int main(int argc, char **) try {
  std::vector<int> in(256), out(256);
  in[64 + 3] = 7;
  const bool leavesOne = argc > 1;
  gpuc::parallel_teams(4, gpuc::shape<8, 8>(), [&](auto team, int t) {
    const gpuc::scratch<int, 8, 8> tile(team);
    gpuc::per_item value(team, 100);
    team.each([&](int y, int x) {
      *value += in[64 * t + 8 * y + x];
      if (!leavesOne || x + y != 0)
        tile(y, x) = *value;
    });
    team.each([&](int y, int x) { out[64 * t + 8 * y + x] = tile(x, y); });
  });
  // CHECK: 107
  // BLANK-SAME: {{ 0$}}
  std::printf("%d %d\n", out[64 + 24], out[0]);
} catch (const std::exception &error) {
  std::puts(error.what());
  return 1;
}
