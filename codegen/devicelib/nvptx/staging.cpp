// The staged variant, which codegen/tuning/loops/staging.h describes. A block is one warp, and all
// of its lanes call each of these functions together.
#include "codegen/devicelib/gpu/block.h"

// NOLINTBEGIN(bugprone-reserved-identifier): Clang offers these only to newer processors.
extern "C" {
using Shared = __attribute__((address_space(3))) char *;
using Global = const __attribute__((address_space(1))) char *;
void __copy_4(Shared, Global) asm("llvm.nvvm.cp.async.ca.shared.global.4");
void __copy_8(Shared, Global) asm("llvm.nvvm.cp.async.ca.shared.global.8");
void __copy_16(Shared, Global) asm("llvm.nvvm.cp.async.cg.shared.global.16");
void __end_group() asm("llvm.nvvm.cp.async.commit.group");
void __await_all_but(int) asm("llvm.nvvm.cp.async.wait.group");
unsigned __scratch_bytes() asm("llvm.nvvm.read.ptx.sreg.dynamic_smem_size");
}
// NOLINTEND(bugprone-reserved-identifier)

namespace gpuc::codegen {
namespace {

constexpr U32 lanes = abi::stagedThreads;
constexpr U32 granule = abi::wideAccess;
constexpr Lanes all = ~Lanes{0};

[[gnu::always_inline]] inline bool copiesInBackground() { return archNumber() >= 80; }

[[gnu::always_inline]] inline void copy(char *to, U64 from, U32 bytes) {
  const auto source = reinterpret_cast<Global>(from);
  const auto destination = (Shared)to; // NOLINT(modernize-avoid-c-style-cast): no other cast can.
  using Pair = U64 __attribute__((vector_size(granule)));
  if (copiesInBackground())
    bytes == 4   ? __copy_4(destination, source)
    : bytes == 8 ? __copy_8(destination, source)
                 : __copy_16(destination, source);
  else if (bytes == 4)
    *reinterpret_cast<U32 *>(to) = *reinterpret_cast<const __gpu_global U32 *>(from);
  else if (bytes == 8)
    *reinterpret_cast<U64 *>(to) = *reinterpret_cast<const __gpu_global U64 *>(from);
  else
    *reinterpret_cast<Pair *>(to) = *reinterpret_cast<const __gpu_global Pair *>(from);
}

[[gnu::always_inline]] inline U64 shuffleWide(U64 word, U32 from) {
  return U64{shuffle(all, word >> 32, static_cast<int>(from))} << 32 |
         shuffle(all, word, static_cast<int>(from));
}

struct Place {
  U32 row, column;
};

/// The aligned granules that hold the bytes of so many rounds. They never reach another page.
struct Granules {
  [[gnu::always_inline]] Granules(const char *start, I64 step, U32 width, U32 rounds)
      : first(reinterpret_cast<U64>(start) & ~U64{granule - 1}) {
    const U32 skipped = reinterpret_cast<U64>(start) % granule;
    count = rounds == 0
                ? 0
                : (skipped + (rounds - 1) * static_cast<U32>(step) + width + granule - 1) / granule;
  }

  U64 first;
  U32 count = 0;
};

} // namespace

extern "C" {

U32 __gpuc_stage_lane() { return __gpu_thread_id(0); }

/// The launch gives a block room for one, two or four chunks.
U32 __gpuc_stage_count(U32 stageBytes) { return __scratch_bytes() / stageBytes; }

U64 __gpuc_stage_longest(U64 rounds) {
#pragma clang loop unroll(full)
  for (U32 distance = 1; distance < lanes; distance *= 2)
    rounds = __builtin_elementwise_max(rounds, shuffleWide(rounds, __gpu_thread_id(0) ^ distance));
  return rounds;
}

/// Only the lanes that have rounds know where a sweep starts.
const char *__gpuc_stage_common(const char *start, U64 rounds) {
  const int knowing = __builtin_ctzg(ballot(all, rounds != 0), 0);
  return reinterpret_cast<const char *>(shuffleWide(reinterpret_cast<U64>(start), knowing));
}

// These three start the copies of a chunk of `chunk` rounds, of which the caller has `rounds`.

void __gpuc_stage_rows(char *to, const char *start, I64 step, U32 width, U32 rounds, U32 chunk) {
  const Granules own(start, step, width, rounds);
  const U32 lane = __gpu_thread_id(0);
  const U32 inRow = chunk * static_cast<U32>(step) / granule;
  const U32 pitch = (inRow + 1) * granule;
  const auto placeOf = [&](U32 turn) __attribute__((always_inline)) {
    const U32 number = turn * lanes + lane;
    return Place{number / inRow, number % inRow};
  };
  // The whole chunks of a dense matrix need no word from each lane.
  const U64 top = shuffleWide(own.first, 0);
  const auto distance = static_cast<U32>(shuffle(all, own.first, 1) - top);
  if (ballot(all, own.count >= inRow && own.first == top + U64{lane} * distance) == all) {
#pragma clang loop unroll(full)
    for (U32 turn = 0; turn < inRow; ++turn) {
      const auto [row, column] = placeOf(turn);
      copy(to + (row * pitch + column * granule), top + column * granule + U64{row} * distance,
           granule);
    }
  } else {
    // No address has its highest byte set, so the count can travel there.
    constexpr U32 countAt = 56;
    const U64 both = own.count == 0 ? 0 : own.first | U64{own.count} << countAt;
#pragma clang loop unroll(full)
    for (U32 turn = 0; turn < inRow; ++turn) {
      const auto [row, column] = placeOf(turn);
      const U64 theirs = shuffleWide(both, row);
      if (column < theirs >> countAt)
        copy(to + (row * pitch + column * granule),
             (theirs & ((U64{1} << countAt) - 1)) + U64{column} * granule, granule);
    }
  }
  if (own.count > inRow)
    copy(to + (lane * pitch + inRow * granule), own.first + U64{inRow} * granule, granule);
}

void __gpuc_stage_sweep(char *to, const char *start, I64 step, U32 width, U32 rounds, U32 chunk) {
  const Granules common(start, step, width, rounds);
#pragma clang loop unroll(full)
  for (U32 done = 0; done <= chunk * static_cast<U32>(step) / granule; done += lanes)
    if (const U32 offset = (done + __gpu_thread_id(0)) * granule; offset < common.count * granule)
      copy(to + offset, common.first + offset, granule);
}

void __gpuc_stage_column(char *to, const char *start, I64 step, U32 width, U32 rounds, U32 chunk) {
  const auto copyRound = [&](U32 round) __attribute__((always_inline)) {
    copy(to + (round * lanes + __gpu_thread_id(0)) * width,
         reinterpret_cast<U64>(start) + round * step, width);
  };
  if (rounds == chunk) {
#pragma clang loop unroll(full)
    for (U32 round = 0; round < chunk; ++round)
      copyRound(round);
  } else {
#pragma clang loop unroll(disable)
    for (U32 round = 0; round < rounds; ++round)
      copyRound(round);
  }
}

/// Returns when the oldest chunk that is under way has arrived, for all lanes.
void __gpuc_stage_wait(U32 stages) {
  if (copiesInBackground()) {
    __end_group();
    stages == 1 ? __await_all_but(0) : stages == 2 ? __await_all_but(1) : __await_all_but(3);
  }
  orderLanes(all);
}

/// Returns when all lanes have done with that chunk.
void __gpuc_stage_release() { orderLanes(all); }

void __gpuc_loop_staged(const KernelCall &call) {
  const U32 position = __gpu_block_id(0) * lanes + __gpu_thread_id(0);
  const Indices item = indicesAt(call, position);
  call.sharedItem(call.slots, valuesOf(call), item.at[0], item.at[1], item.at[2], item.at[3],
                  position < itemCount(call) ? 1 : 0);
}
}

} // namespace gpuc::codegen
