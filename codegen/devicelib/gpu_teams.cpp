// `parallel_teams` on a GPU: a block for each team, laid out as runtime/teams.h says.
#include "codegen/devicelib/gpu.h"
#include "codegen/devicelib/kernel.h"

namespace gpuc::codegen {
namespace {

using abi::I64;
using abi::U32;
using abi::U64;

} // namespace

extern "C" void __gpuc_teams(const KernelCall &call) {
  const U32 x = __gpu_block_id(0), y = __gpu_block_id(1), z = __gpu_block_id(2);
  const auto rows = static_cast<U32>(call.count[1]);
  const U64 rank = call.rank;
  call.item(call.slots, nullptr,
            indexAt(call, call.lower[0],
                    rank == 1   ? x
                    : rank == 2 ? y
                    : rank == 3 ? z
                                : z / rows),
            indexAt(call, call.lower[1],
                    rank == 2   ? x
                    : rank == 3 ? y
                                : z % rows),
            indexAt(call, call.lower[2], rank == 3 ? x : y), indexAt(call, call.lower[3], x));
}

extern "C" U32 __gpuc_team_thread(U32 threads) {
  const U32 thread = __gpu_thread_id(0);
  __builtin_assume(thread < threads);
  return thread;
}

// A barrier does not wait for threads that have ended. NVIDIA's can count those that arrive. On
// AMD, one that fails raises `flag`, which is in the team's memory.

#ifdef __AMDGPU__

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

#else

extern "C" void __gpuc_team_barrier(U64 isNeeded, U64 mayFail, const volatile U32 *) {
  if (isNeeded == 0)
    return;
  if (mayFail == 0)
    barrier();
  else if (static_cast<U32>(__nvvm_bar0_popc(1)) != __gpu_num_threads(0))
    __gpu_exit();
}

#endif

// <gpuc/detail/lanes.hpp> describes the rest.

extern "C" int __gpuc_lane_count() { return static_cast<int>(warpLanes()); }
extern "C" int __gpuc_lane_id() { return static_cast<int>(__gpu_thread_id(0) % warpLanes()); }

extern "C" U32 __gpuc_lane_shuffle(U32 word, int from) {
#ifdef __AMDGPU__
  return __builtin_amdgcn_ds_bpermute(from * 4, static_cast<int>(word));
#else
  return __nvvm_shfl_sync_idx_i32(~0U, static_cast<int>(word), from, 31);
#endif
}

extern "C" U64 __gpuc_lane_ballot(int predicate) {
#ifdef __AMDGPU__
  return __builtin_amdgcn_ballot_w64(predicate != 0);
#else
  return __nvvm_vote_ballot_sync(~0U, predicate != 0);
#endif
}

extern "C" U64 __gpuc_lane_match(U32 word) {
#ifdef __AMDGPU__
  return __gpu_match_any_u32(__gpu_lane_mask(), word);
#else
  return __nvvm_match_any_sync_i32(~0U, word);
#endif
}

extern "C" U64 __gpuc_lane_match_byte(U32 word) {
#ifdef __AMDGPU__
  U64 peers = __gpu_lane_mask();
#pragma unroll
  for (U32 bit = 1; bit < 256; bit *= 2) {
    const U64 votes = __builtin_amdgcn_ballot_w64((word & bit) != 0);
    peers &= (word & bit) != 0 ? votes : ~votes;
  }
#else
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
#endif
  return peers;
}

extern "C" void __gpuc_lane_barrier() {
#ifdef __AMDGPU__
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#else
  __nvvm_bar_warp_sync(~0U);
#endif
}

} // namespace gpuc::codegen
