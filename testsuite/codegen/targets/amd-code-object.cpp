// What gpuc makes of a plain loop for both kinds of AMD wave.
//
// REQUIRES: amdgpu
// RUN: rm -rf %t && mkdir %t
// RUN: %gpuc -O2 --offload-arch=gfx942,gfx1100 -save-temps=obj -c %s -o %t/amd-code-object.o
#include <gpuc/gpuc.hpp>

void triad(std::vector<float> &c, const std::vector<float> &a, const std::vector<float> &b,
           float s) {
  gpuc::parallel_for(c.size(), [&](std::size_t i) { c[i] = a[i] + s * b[i]; });
}

float quotients(const std::vector<float> &a, const std::vector<float> &b) {
  return gpuc::reduce(a.size(), 0.0F, std::plus<>{}, [&](std::size_t i) { return a[i] / b[i]; });
}

// Buffers are in the global address space, and no kernel needs scratch memory, or the services that
// HIP would have to start for it.
//
// DEFINE: %{notes} = FileCheck %s --check-prefix=NOTE --implicit-check-not=hidden_hostcall \
// DEFINE:   --implicit-check-not=hidden_heap --implicit-check-not='address_space: generic' \
// DEFINE:   --implicit-check-not='private_segment_fixed_size: {{[1-9]}}' \
// DEFINE:   --implicit-check-not='uses_dynamic_stack: true'
// RUN: llvm-readelf --notes %t/amd-code-object.gfx942.hsaco | %{notes} -DARCH=gfx942 -DWAVE=64
// RUN: llvm-readelf --notes %t/amd-code-object.gfx1100.hsaco | %{notes} -DARCH=gfx1100 -DWAVE=32
// NOTE-COUNT-3: .address_space: global
// NOTE: .max_flat_workgroup_size: 256
// NOTE: .name: gpuc_kernel_0_fast
// NOTE: .private_segment_fixed_size: 0
// NOTE: .wavefront_size: [[WAVE]]
// NOTE: .name: gpuc_kernel_1_general
// NOTE: .wavefront_size: [[WAVE]]
// NOTE: amdhsa.target: amdgcn-amd-amdhsa--[[ARCH]]{{$}}

// The fast variant moves 16 bytes at a time; the general one cannot. A reduction's first shuffle
// spans half a wave, and its division is the correctly rounded one.
//
// RUN: llvm-objdump -d %t/amd-code-object.gfx942.hsaco | FileCheck %s -DWIDE=dwordx4 -DONE=dword
// RUN: llvm-objdump -d %t/amd-code-object.gfx1100.hsaco | FileCheck %s -DWIDE=b128 -DONE=b32
// CHECK-LABEL: <gpuc_kernel_0_fast>:
// CHECK-NOT: flat_
// CHECK-COUNT-2: global_load_[[WIDE]]
// CHECK: global_store_[[WIDE]]
// CHECK-NOT: flat_
// CHECK: s_endpgm
// CHECK-LABEL: <gpuc_kernel_0_general>:
// CHECK-NOT: [[WIDE]] v
// CHECK-COUNT-2: global_load_[[ONE]] v
// CHECK-NOT: [[WIDE]] v
// CHECK-LABEL: <gpuc_kernel_1_fast>:
// CHECK-DAG: global_load_[[WIDE]]
// CHECK-DAG: v_div_fixup_f32
// CHECK-DAG: ds_bpermute_b32
// CHECK-LABEL: <gpuc_kernel_1_general>:
