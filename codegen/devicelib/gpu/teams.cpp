// `parallel_teams` on a GPU: a block or a row of one for each team, laid out as
// runtime/devices/gpu/shapes.h says.
#include "codegen/devicelib/gpu/block.h"

namespace gpuc::codegen {
namespace {

[[gnu::always_inline]] inline void runTeam(const KernelCall &call, U32 x) {
  const U32 y = __gpu_block_id(1), z = __gpu_block_id(2);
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

} // namespace

extern "C" void __gpuc_teams(const KernelCall &call) { runTeam(call, __gpu_block_id(0)); }

extern "C" void __gpuc_teams_in_rows(const KernelCall &call) {
  const U32 x = __gpu_block_id(0) * __gpu_num_threads(1) + __gpu_thread_id(1);
  const U64 rank = call.rank;
  const I64 teams = rank == 1   ? call.count[0]
                    : rank == 2 ? call.count[1]
                    : rank == 3 ? call.count[2]
                                : call.count[3];
  if (x < teams && __gpu_thread_id(0) < call.teamItems)
    runTeam(call, x);
}

extern "C" U32 __gpuc_team_thread(U32 threads) {
  const U32 thread = __gpu_thread_id(0);
  __builtin_assume(thread < threads);
  return thread;
}

// <gpuc/detail/lanes.hpp> describes these two. Each vendor's teams.cpp has the others.

extern "C" int __gpuc_lane_count() { return static_cast<int>(warpLanes()); }
extern "C" int __gpuc_lane_id() { return static_cast<int>(__gpu_thread_id(0) % warpLanes()); }

/// All threads of a team call it. `start` is a multiple of `abi::scratchAlignment`.
extern "C" void __gpuc_team_clear(char *start, U64 bytes, U32 items) {
  const auto size = static_cast<U32>(bytes);
  constexpr U32 word = abi::scratchAlignment;
  for (U32 at = __gpu_thread_id_x() * word; at + word <= size; at += items * word)
    __builtin_memset(__builtin_assume_aligned(start + at, word), 0, word);
  for (U32 at = size / word * word + __gpu_thread_id_x(); at < size; at += items)
    start[at] = 0;
}

} // namespace gpuc::codegen
