// A full card is an error that gives the sizes, and the card stays usable.
//
// REQUIRES: nvptx
// RUN: %gpuc --offload-arch=sm_90 %s -o %t
// RUN: env LD_LIBRARY_PATH=%mocks/cuda GPUC_DEVICE=cuda GPUC_MOCK_MEMORY=1000000 %t | FileCheck %s
#include <gpuc/gpuc.hpp>

#include <iostream>

static void increment(std::size_t bytes) try {
  std::vector<char> cells(bytes);
  gpuc::parallel_for(bytes, [&](std::size_t i) { ++cells[i]; });
  std::cout << bytes << " fit\n";
} catch (const gpuc::error &error) {
  std::cout << error.what() << '\n';
}

int main() {
  // CHECK: out-of-memory.cpp:[[@LINE-7]]{{.*}} cuda:0 is out of memory: 'cells' needs 2000000 bytes
  // CHECK-SAME: 1000000 of 1000000 are free
  increment(2000000);

  // The pool gives back the first block to make room for the second.
  // CHECK-NEXT: 600000 fit
  // CHECK-NEXT: 999999 fit
  increment(600000);
  increment(999999);

  // CHECK-NEXT: out of memory: resident data needs 3000000 bytes
  std::vector<char> large(3000000);
  try {
    const gpuc::resident keep{large};
  } catch (const gpuc::error &error) {
    std::cout << error.what() << '\n';
  }
}
