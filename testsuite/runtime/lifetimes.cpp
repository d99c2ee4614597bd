// Globals launch before main and after it, and stay resident beyond it. The exit is quiet.
//
// RUN: %gpuc %gpus %s -o %t
// RUN: %on-devices %t 2>&1 | FileCheck %s --implicit-check-not={{.}}
// CHECK: {{^(3 )+$}}
#include <gpuc/gpuc.hpp>

namespace {

// NOLINTBEGIN(bugprone-throwing-static-initialization,bugprone-exception-escape)
std::vector<int> cells(1000);

void increment(std::vector<int> &all) {
  gpuc::parallel_for(all.size(), [&](int i) { ++all[i]; });
}

struct Last {
  ~Last() {
    increment(cells);
    std::printf("%d ", cells.back());
  }
} last;

const gpuc::resident keep{cells};
[[maybe_unused]] const bool first = (increment(cells), true);

} // namespace

int main() { increment(cells); }
// NOLINTEND(bugprone-throwing-static-initialization,bugprone-exception-escape)
