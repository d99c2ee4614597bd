// The operations that gpu/block.h asks of a vendor, for AMD's GPUs.
#pragma once

#include "codegen/devicelib/kernel.h"

#include <gpuintrin.h>

namespace gpuc::codegen {

[[gnu::always_inline]] inline void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

[[gnu::always_inline]] inline void deviceFence() {
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
}

[[gnu::always_inline]] inline U32 countArrival(U32 &count) {
  return __scoped_atomic_fetch_add(&count, 1, __ATOMIC_ACQ_REL, __MEMORY_SCOPE_DEVICE);
}

[[gnu::always_inline]] inline U32 shuffleDown(U32 word, U32 distance) {
  return __builtin_amdgcn_ds_bpermute(static_cast<int>((__gpu_lane_id() + distance) * 4),
                                      static_cast<int>(word));
}

[[gnu::always_inline]] inline U32 warpLanes() { return __gpu_num_lanes(); }

using Lanes = U64;

inline Lanes ballot(Lanes, bool holds) { return __builtin_amdgcn_ballot_w64(holds); }
inline Lanes activeLanes() { return ballot(0, true); }

inline U32 shuffle(Lanes, U32 word, int from) {
  return __builtin_amdgcn_ds_bpermute(4 * from, static_cast<int>(word));
}

inline U32 firstLanes(Lanes, U32 word) { return __builtin_amdgcn_readfirstlane(word); }

inline Lanes lanesWith(Lanes active, U64 key) {
  Lanes peers = 0;
  for (Lanes rest = active; rest != 0;) {
    const int first = __builtin_ctzg(rest);
    const U64 low = static_cast<U32>(__builtin_amdgcn_readlane(static_cast<U32>(key), first));
    const U64 high = static_cast<U32>(__builtin_amdgcn_readlane(key >> 32, first));
    const bool isSame = key == (high << 32 | low);
    const Lanes same = ballot(active, isSame);
    peers = isSame ? same : peers;
    rest &= ~same;
  }
  return peers;
}

/// A wave's accesses to one address keep their order.
inline void orderLanes(Lanes) { __builtin_amdgcn_wave_barrier(); }

[[gnu::always_inline]] inline U32 opaque(U32 word) { return word; }

inline void prefetch(U64) {}

/// A wave ends as a whole, so its lanes must meet again after one has recorded a failure.
#define GPUC_RECORDS_FAILURE [[gnu::noinline]]

/// A lane that fails may be set aside, and record that only when the rest of its wave has ended.
[[gnu::always_inline]] inline bool hasLostLanes() {
  return static_cast<U32>(__builtin_popcountll(__gpu_lane_mask())) != warpLanes();
}

/// The host waits for the kernel itself.
[[gnu::always_inline]] inline void flagEnd(const KernelCall &) {}

} // namespace gpuc::codegen
