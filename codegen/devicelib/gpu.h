// The few operations in which the GPUs differ.
#pragma once

#include "abi/kernel_abi.h"

#if defined(__NVPTX__) || defined(__AMDGPU__)
#include <gpuintrin.h>

namespace gpuc::codegen {

[[gnu::always_inline]] inline void barrier() {
#ifdef __AMDGPU__
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#else
  __syncthreads();
#endif
}

/// Orders this thread's accesses for all blocks.
[[gnu::always_inline]] inline void deviceFence() {
#ifdef __AMDGPU__
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
#else
  __nvvm_membar_gl();
#endif
}

/// Adds 1 and returns the old count. What each thread has written before its call is visible to
/// those that call later, and to their blocks after a barrier.
[[gnu::always_inline]] inline abi::U32 countArrival(abi::U32 &count) {
#ifdef __AMDGPU__
  return __scoped_atomic_fetch_add(&count, 1, __ATOMIC_ACQ_REL, __MEMORY_SCOPE_DEVICE);
#else
  // LLVM drops an update's ordering for this target, and its fences are the dearest kind.
  abi::U32 before = 0;
  asm volatile("atom.acq_rel.gpu.add.u32 %0, [%1], 1;" : "=r"(before) : "l"(&count) : "memory");
  return before;
#endif
}

/// The word of the lane that is `distance` further on. All lanes of a warp call it together.
[[gnu::always_inline]] inline abi::U32 shuffleDown(abi::U32 word, abi::U32 distance) {
#ifdef __AMDGPU__
  return __builtin_amdgcn_ds_bpermute(static_cast<int>((__gpu_lane_id() + distance) * 4),
                                      static_cast<int>(word));
#else
  return __nvvm_shfl_sync_down_i32(~0U, static_cast<int>(word), static_cast<int>(distance), 31);
#endif
}

[[gnu::always_inline]] inline abi::U32 warpLanes() {
#ifdef __AMDGPU__
  return __gpu_num_lanes();
#else
  return 32;
#endif
}

} // namespace gpuc::codegen
#endif
