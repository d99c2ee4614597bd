// Kernels that print, fail, reduce and recurse are complete on every kind of AMD card. The stand-in
// refuses a code object with an undefined symbol or OpenCL's printf, and a launch whose dynamic
// stack has not been given room.
//
// REQUIRES: amdgpu
// DEFINE: %{run} = env LD_LIBRARY_PATH=%mocks/hip GPUC_DEVICE=hip GPUC_MOCK_LOG=1
// RUN: rm -rf %t && mkdir %t
// RUN: %gpuc -O2 --offload-arch=gfx942,gfx1100 -save-temps=obj %s -o %t/library
// RUN: %{run} GPUC_MOCK_HIP_ARCH=gfx942 %t/library 2> %t/log
// RUN: FileCheck %s --implicit-check-not='stack limit' < %t/log
// RUN: %{run} GPUC_MOCK_HIP_ARCH=gfx1100 %t/library 2> %t/log
// RUN: FileCheck %s --implicit-check-not='stack limit' < %t/log
// RUN: llvm-readelf --notes %t/library.gfx942.hsaco | FileCheck %s --check-prefix=NOTE
// RUN: llvm-readelf --notes %t/library.gfx1100.hsaco | FileCheck %s --check-prefix=NOTE
#include <gpuc/gpuc.hpp>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <complex>

int main() {
  std::vector<double> x(6400, 1.0);

  // CHECK: launch gpuc_kernel_0_fast
  // NOTE-LABEL: .name: gpuc_kernel_0_fast
  // NOTE: .uses_dynamic_stack: false
  gpuc::parallel_for(x.size(), [&](std::size_t i) {
    assert(x[i] > 0);
    std::printf("%s %zu %g\n", "item", i, std::tgamma(x.at(i)));
  });

  // CHECK: launch gpuc_kernel_1_fast
  // NOTE-LABEL: .name: gpuc_kernel_1_fast
  // NOTE: .uses_dynamic_stack: false
  using Complex = std::complex<double>;
  static_cast<void>(gpuc::reduce(x.size(), Complex(1), std::multiplies<>{},
                                 [&](std::size_t i) { return std::exp(Complex(0, x[i])); }));

  // CHECK: stack limit
  // CHECK: launch gpuc_kernel_2_fast
  // NOTE-LABEL: .name: gpuc_kernel_2_fast
  // NOTE: .uses_dynamic_stack: true
  // NOTE-LABEL: .name: gpuc_kernel_2_general
  const gpuc::region rows(x, gpuc::chunks(64));
  gpuc::parallel_for(100, [&](int row) { std::sort(rows[row].begin(), rows[row].end()); });

  // HIP 6, which the stand-in plays, would give this kernel less stack than it asks for.
  // CHECK: this recursive kernel needs {{[0-9]+}} bytes {{.*}} HIP 6 gives at most 16384
  try {
    gpuc::parallel_for(100, [&](int row) {
      double sorted[1024];
      std::copy_n(x.begin(), 1024, sorted);
      std::sort(sorted, sorted + 1024);
      x[1024 + row] = sorted[row];
    });
  } catch (const gpuc::error &error) {
    std::fputs(error.what(), stderr);
  }
}
