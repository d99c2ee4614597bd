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
/// The last size is the whole block's.
constexpr U32 sizes = 5;

[[gnu::always_inline]] inline U32 sizeFor(U64 rounds) {
  return rounds <= 4 ? 0 : rounds <= 32 ? 1 : rounds <= 128 ? 2 : rounds <= 2048 ? 3 : 4;
}

[[gnu::always_inline]] inline U32 logLanesOf(U32 size) {
  static_assert(abi::lanesThreads == 1 << 7);
  return 0x75320 >> 4 * size & 0xf;
}

/// For each warp and size, this has a bit for each lane whose item is of that size.
[[clang::loader_uninitialized]] __gpu_local Lanes itemsBySize[warps][sizes];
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

} // namespace

extern "C" {

U32 __gpuc_lanes_rank(U32 logLanes) { return __gpu_thread_id(0) & ((1U << logLanes) - 1); }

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

  U32 size = sizes;
  if (const U32 own = thread / warp * inWarp + thread % warp;
      thread % warp < inWarp && own < inBlock && first + own < itemCount(call)) {
    const Indices item = indicesAt(call, first + own);
    size = sizeFor(
        call.rounds(call.slots, valuesOf(call), item.at[0], item.at[1], item.at[2], item.at[3]));
  }
#pragma clang loop unroll(full)
  for (U32 each = 0; each < sizes; ++each)
    if (const Lanes bits = ballot(~Lanes{0}, size == each); thread % warp == 0)
      itemsBySize[thread / warp][each] = bits;
  barrier();

#pragma clang loop unroll(disable)
  for (U32 list = 0; list < warps + sizes - 1; ++list) {
    const bool isLong = list < warps;
    const U32 owner = isLong ? list : thread / warp;
    size = isLong ? sizes - 1 : list - warps;
    const Lanes listed = itemsBySize[owner][size];
    const U32 count = __builtin_popcount(listed);
    const U32 logLanes = logLanesOf(size);
#pragma clang loop unroll(disable)
    for (U32 done = 0; done < count; done += isLong ? 1 : warp >> logLanes) {
      if (const U32 n = done + (thread % warp >> logLanes); n < count) {
        const Indices item = indicesAt(call, first + owner * inWarp + nthBit(listed, n));
        call.sharedItem(call.slots, valuesOf(call), item.at[0], item.at[1], item.at[2], item.at[3],
                        logLanes);
      }
      orderLanes(~Lanes{0});
    }
  }
}
}

} // namespace gpuc::codegen
