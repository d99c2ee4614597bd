// The operations that gpu/block.h asks of a vendor, for NVIDIA's GPUs.
#pragma once

#include "abi/image_marks.h"
#include "codegen/devicelib/kernel.h"

#include <gpuintrin.h>

namespace gpuc::codegen {

/// Returns 90 for `sm_90`. The optimiser makes it a constant in each image.
[[gnu::always_inline]] inline U32 archNumber() { return __nvvm_reflect("__CUDA_ARCH") / 10; }

[[gnu::always_inline]] inline void barrier() { __syncthreads(); }

[[gnu::always_inline]] inline void deviceFence() { __nvvm_membar_gl(); }

[[gnu::always_inline]] inline U32 countArrival(U32 &count) {
  // LLVM drops an update's ordering for this target, and its fences are the dearest kind.
  U32 before = 0;
  asm volatile("atom.acq_rel.gpu.add.u32 %0, [%1], 1;" : "=r"(before) : "l"(&count) : "memory");
  return before;
}

[[gnu::always_inline]] inline U32 shuffleDown(U32 word, U32 distance) {
  return __nvvm_shfl_sync_down_i32(~0U, static_cast<int>(word), static_cast<int>(distance), 31);
}

[[gnu::always_inline]] inline U32 warpLanes() { return 32; }

using Lanes = U32;

inline Lanes ballot(Lanes active, bool holds) { return __nvvm_vote_ballot_sync(active, holds); }
inline Lanes activeLanes() { return __nvvm_activemask(); }

inline U32 shuffle(Lanes active, U32 word, int from) {
  return __nvvm_shfl_sync_idx_i32(active, static_cast<int>(word), from, 31);
}

inline U32 firstLanes(Lanes active, U32 word) {
  return shuffle(active, word, __builtin_ctzg(active));
}

inline Lanes lanesWith(Lanes active, U64 key) {
  return __nvvm_match_any_sync_i64(active, static_cast<abi::I64>(key));
}

inline void orderLanes(Lanes active) { __nvvm_bar_warp_sync(active); }

[[gnu::always_inline]] inline U32 opaque(U32 word) {
  asm volatile("" : "+r"(word));
  return word;
}

inline void prefetch(U64 address) { asm volatile("prefetch.global.L2 [%0];" : : "l"(address)); }

#define GPUC_RECORDS_FAILURE

[[gnu::always_inline]] inline bool hasLostLanes() { return false; }

[[gnu::always_inline]] inline void flagEnd(const KernelCall &call) {
  if (abi::hasEndFlag(call.valueBytes)) {
    volatile U32 *flag =
        static_cast<U32 *>(call.control->result) + abi::valueStride(call.valueBytes) / 4;
    __nvvm_membar_sys();
    *flag = 1;
  }
}

} // namespace gpuc::codegen
