// Barriers of teams, and the operations of <gpuc/detail/lanes.hpp>, on NVIDIA's GPUs.
#include "codegen/devicelib/gpu/block.h"

namespace gpuc::codegen {

// A barrier does not wait for threads that have ended, but it can count those that arrive.

extern "C" void __gpuc_team_barrier(U64 isNeeded, U64 mayFail, const volatile U32 *) {
  if (isNeeded == 0)
    return;
  if (mayFail == 0)
    barrier();
  else if (static_cast<U32>(__nvvm_bar0_popc(1)) != __gpu_num_threads(0))
    __gpu_exit();
}

// These two serve a team that has a row of its block (codegen/teams/neighbours.h).

extern "C" U32 __gpuc_row_scratch() {
  U32 all = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(all));
  const U32 start = (all >> __builtin_ctz(__gpu_num_threads(1))) * __gpu_thread_id(1);
  // The mask changes nothing, and shows the alignment.
  return start & (2 * abi::mostScratchBytes - abi::scratchAlignment);
}

extern "C" void __gpuc_row_barrier(U64 isNeeded, U64 mayFail, U32 items, U32 lanes) {
  if (isNeeded == 0)
    return;
  const Lanes team = ~Lanes{0} >> (warpLanes() - items) << __gpu_thread_id(1) * lanes % warpLanes();
  orderLanes(team);
  if (mayFail != 0 && ballot(team, true) != team)
    __gpu_exit();
}

extern "C" U32 __gpuc_lane_shuffle(U32 word, int from) {
  return __nvvm_shfl_sync_idx_i32(~0U, static_cast<int>(word), from, 31);
}

extern "C" U64 __gpuc_lane_ballot(int predicate) {
  return __nvvm_vote_ballot_sync(~0U, predicate != 0);
}

extern "C" U64 __gpuc_lane_match(U32 word) { return __nvvm_match_any_sync_i32(~0U, word); }

extern "C" U64 __gpuc_lane_match_byte(U32 word) {
  // From this form ptxas sets all predicates at once, and joins three masks in one instruction.
  const auto alike = [word](U32 bit) {
    U32 lanes;
    asm volatile("{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0;"
                 "vote.sync.ballot.b32 %0, p, -1; @!p not.b32 %0, %0; }"
                 : "=r"(lanes)
                 : "r"(word), "r"(bit));
    return lanes;
  };
  U32 peers = alike(1);
#pragma unroll
  for (U32 bit = 2; bit < 128; bit *= 4)
    asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(peers) : "r"(alike(bit)), "r"(alike(2 * bit)));
  peers &= alike(128);
  return peers;
}

extern "C" void __gpuc_lane_barrier() { __nvvm_bar_warp_sync(~0U); }

} // namespace gpuc::codegen
