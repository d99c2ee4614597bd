// Barriers of teams, and the operations of <gpuc/detail/lanes.hpp>, on AMD's GPUs.
#include "codegen/devicelib/gpu/block.h"

namespace gpuc::codegen {

// A barrier does not wait for threads that have ended, and cannot count the others. So a thread
// that fails raises `flag`, which is in the team's memory.

extern "C" void __gpuc_team_start(U64 mayFail, volatile U32 *flag) {
  if (mayFail == 0)
    return;
  if (__gpu_thread_id(0) == 0)
    *flag = 0;
  barrier();
}

extern "C" void __gpuc_team_abandon(volatile U32 *flag) { *flag = 1; }

extern "C" void __gpuc_team_barrier(U64 isNeeded, U64 mayFail, const volatile U32 *flag) {
  if (isNeeded == 0)
    return;
  barrier();
  if (mayFail != 0 && *flag != 0)
    __gpu_exit();
}

extern "C" U32 __gpuc_lane_shuffle(U32 word, int from) {
  return __builtin_amdgcn_ds_bpermute(from * 4, static_cast<int>(word));
}

extern "C" U64 __gpuc_lane_ballot(int predicate) {
  return __builtin_amdgcn_ballot_w64(predicate != 0);
}

extern "C" U64 __gpuc_lane_match(U32 word) { return __gpu_match_any_u32(__gpu_lane_mask(), word); }

extern "C" U64 __gpuc_lane_match_byte(U32 word) {
  U64 peers = __gpu_lane_mask();
#pragma unroll
  for (U32 bit = 1; bit < 256; bit *= 2) {
    const U64 votes = __builtin_amdgcn_ballot_w64((word & bit) != 0);
    peers &= (word & bit) != 0 ? votes : ~votes;
  }
  return peers;
}

extern "C" void __gpuc_lane_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

} // namespace gpuc::codegen
