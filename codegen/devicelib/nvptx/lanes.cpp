// The lanes variant, which codegen/tuning/loops/lanes.h describes.
//
// Each thread asks one item for the length of its loop, and that length alone decides how many
// lanes the item gets. So the order of its sums depends on nothing else. The whole block first runs
// the longest items, one after another, and then each warp runs the rest of its own, size by size.
#include "codegen/devicelib/gpu/block.h"

namespace gpuc::codegen {
namespace {

constexpr U32 warp = 32;
constexpr U32 warps = abi::lanesThreads / warp;
/// An item with up to so many rounds gets so many lanes. The last size is the whole block's.
struct Size {
  U64 rounds;
  U32 logLanes;
};
constexpr Size sizes[] = {{32, 2}, {128, 3}, {2048, 5}, {~U64{0}, 7}};
constexpr U32 sizeCount = sizeof sizes / sizeof *sizes;
static_assert(abi::lanesThreads == 1U << sizes[sizeCount - 1].logLanes);

/// For each warp and size, this has a bit for each lane whose item is of that size.
[[clang::loader_uninitialized]] __gpu_local Lanes itemsBySize[warps][sizeCount];
[[clang::loader_uninitialized]] __gpu_local U64 warpWords[warps];

[[gnu::always_inline]] inline U32 nthBit(Lanes bits, U32 n) {
  if ((bits & (bits + 1)) == 0)
    return n;
  U32 position = 0;
#pragma clang loop unroll(full)
  for (U32 width = warp / 2; width != 0; width /= 2) {
    if (const U32 below = __builtin_popcount(bits >> position & ((1U << width) - 1)); n >= below) {
      n -= below;
      position += width;
    }
  }
  return position;
}

/// Returns the lanes of the caller's item that are in its warp.
[[gnu::always_inline]] inline Lanes peers(U32 logLanes) {
  const U32 lanes = __builtin_elementwise_min(1U << logLanes, warp);
  return ~Lanes{0} >> (warp - lanes) << (__gpu_thread_id(0) % warp & -lanes);
}

/// The lanes of a warp need not arrive together here.
[[gnu::always_inline]] inline void meetInBlock() { __nvvm_barrier_sync(0); }

/// Runs the items of one size that a warp has asked, whose first is at the position `first`. Each
/// size has its own copy of the item, in which the steps of the loops are constants.
template <U32 Number>
[[gnu::always_inline]] inline void runItems(const KernelCall &call, U32 owner, U32 first) {
  constexpr U32 logLanes = sizes[Number].logLanes;
  constexpr U32 atOnce = Number + 1 == sizeCount ? 1 : warp >> logLanes;
  const Lanes listed = itemsBySize[owner][Number];
  const U32 count = __builtin_popcount(listed);
#pragma clang loop unroll(disable)
  for (U32 done = 0; done < count; done += atOnce) {
    if (const U32 n = done + (__gpu_thread_id(0) % warp >> logLanes); n < count) {
      const Indices item = indicesAt(call, first + nthBit(listed, n));
      call.sharedItem(call.slots, valuesOf(call), item.at[0], item.at[1], item.at[2], item.at[3],
                      logLanes);
    }
    orderLanes(~Lanes{0});
  }
}

} // namespace

extern "C" {

/// The optimiser must not compute what follows from this once for all of a thread's items. Those
/// values would take the registers that its loads need.
U32 __gpuc_lanes_rank(U32 logLanes) {
  U32 thread = 0;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  return thread & ((1U << logLanes) - 1);
}

void __gpuc_lanes_meet(U32 logLanes) {
  1U << logLanes > warp ? meetInBlock() : orderLanes(peers(logLanes));
}

/// Returns the word of the lane whose rank differs in the bit `distance`. Before words cross from
/// warp to warp, all lanes of a warp have the same.
U64 __gpuc_lanes_exchange(U64 word, U32 bits, U32 distance, U32 logLanes) {
  const U32 thread = __gpu_thread_id(0);
  if (distance < warp) {
    const auto from = static_cast<int>(thread % warp ^ distance);
    const U64 low = shuffle(peers(logLanes), word, from);
    return bits <= 32 ? low : U64{shuffle(peers(logLanes), word >> 32, from)} << 32 | low;
  }
  if (thread % warp == 0)
    warpWords[thread / warp] = word;
  meetInBlock();
  word = warpWords[(thread ^ distance) / warp];
  meetInBlock();
  return word;
}

void __gpuc_loop_lanes(const KernelCall &call) {
  const U32 thread = __gpu_thread_id(0);
  const U32 inBlock = (itemCount(call) - 1) / __gpu_num_blocks(0) + 1;
  const U32 inWarp = (inBlock + warps - 1) / warps;
  const U32 first = __gpu_block_id(0) * inBlock;

  U64 rounds = 0;
  const U32 own = thread / warp * inWarp + thread % warp;
  bool isOpen = thread % warp < inWarp && own < inBlock && first + own < itemCount(call);
  if (isOpen) {
    const Indices item = indicesAt(call, first + own);
    rounds =
        call.rounds(call.slots, valuesOf(call), item.at[0], item.at[1], item.at[2], item.at[3]);
  }
#pragma clang loop unroll(full)
  for (U32 each = 0; each < sizeCount; ++each) {
    const bool fits = isOpen && rounds <= sizes[each].rounds;
    if (const Lanes bits = ballot(~Lanes{0}, fits); thread % warp == 0)
      itemsBySize[thread / warp][each] = bits;
    isOpen = isOpen && !fits;
  }
  barrier();

#pragma clang loop unroll(disable)
  for (U32 owner = 0; owner < warps; ++owner)
    runItems<3>(call, owner, first + owner * inWarp);
  runItems<2>(call, thread / warp, first + thread / warp * inWarp);
  runItems<1>(call, thread / warp, first + thread / warp * inWarp);
  runItems<0>(call, thread / warp, first + thread / warp * inWarp);
}
}

} // namespace gpuc::codegen
