// `reduce` on a GPU, in one launch and in a fixed order.
//
// Each thread combines every n-th unit, which is an item or a group of them; each block combines
// its threads' values; and the block that finishes last combines the blocks' values, by their
// numbers. An operator has no identity element, but the threads that have a value always come
// first, so a count says which do.
#include "abi/image_marks.h"
#include "codegen/devicelib/gpu/block.h"

namespace gpuc::codegen {
namespace {

using abi::blockThreads;

[[clang::loader_uninitialized]] __gpu_local U32 isLastBlock;
[[clang::loader_uninitialized]] __gpu_local U32 hasFailed;

/// The warps of a block exchange values up to this size in shared memory, and others in global.
constexpr U64 mostSharedWords = 32;
[[clang::loader_uninitialized]] __gpu_local U32 warpValues[blockThreads / 32 * mostSharedWords];

[[gnu::always_inline]] inline U64 strideOf(const KernelCall &call) {
  return abi::valueStride(call.valueBytes);
}

[[gnu::always_inline]] inline void accumulate(const KernelCall &call, void *total, void *value,
                                              bool isFirst) {
  if (isFirst)
    __builtin_memcpy(total, value, call.valueBytes);
  else
    call.combine(call.slots, total, value);
}

/// To or from memory that other threads use, past any cache that is not coherent.
template <class To, class From>
[[gnu::always_inline]] inline void copyWords(const KernelCall &call, To *to, From *from) {
  for (U64 k = 0; k < strideOf(call) / 4; ++k)
    to[k] = from[k];
}

[[gnu::always_inline]] inline U32 *words(void *value) { return static_cast<U32 *>(value); }

[[gnu::always_inline]] inline volatile U32 *partial(const KernelCall &call, U64 index) {
  return words(call.control->partials) + index * (strideOf(call) / 4);
}

[[gnu::always_inline]] inline void runItem(const KernelCall &call, U64 item) {
  const auto take = [&](U64 dimension, I64 lower, I64 count) -> I64 {
    if (dimension >= call.rank)
      return 0;
    const U64 offset = item % count;
    item /= count;
    return lower + static_cast<I64>(offset);
  };
  const I64 i3 = take(3, call.lower[3], call.count[3]);
  const I64 i2 = take(2, call.lower[2], call.count[2]);
  const I64 i1 = take(1, call.lower[1], call.count[1]);
  call.item(call.slots, call.next, call.lower[0] + static_cast<I64>(item), i1, i2, i3);
}

/// Puts the value of the items from `first` up to `first + size` that exist in `call.part`.
[[gnu::always_inline]] inline void runUnit(const KernelCall &call, I64 first, I64 size, I64 items) {
  if (call.group && size == abi::reductionGroup && first >= 0 && first + size <= items) [[likely]] {
    call.group(call.slots, call.part, call.lower[0] + first);
    return;
  }
  const I64 begin = first < 0 ? 0 : first;
  const I64 end = first + size < items ? first + size : items;
  I64 item = begin;
#pragma clang loop unroll(disable)
  do {
    runItem(call, item);
    accumulate(call, call.part, call.next, item == begin);
  } while (++item < end);
}

/// Combines most of the thread's groups after the one at `done`, and returns where the last starts.
/// This is where the time goes, so it tests nothing else. Only a fast variant has groups, and its
/// offsets fit 32 bits without a sign.
[[gnu::always_inline]] inline I64 runWholeGroups(const KernelCall &call, I64 done, I64 step,
                                                 I64 items) {
  U32 first = done + step;
  const U32 reach = (call.groupsAtOnce - 1) * step + abi::reductionGroup;
#pragma clang loop unroll(disable)
  while (first + reach <= static_cast<U32>(items)) {
#pragma clang loop unroll(full)
    for (U64 k = 0; k < call.groupsAtOnce; ++k, first += step) {
      call.group(call.slots, call.part, static_cast<int>(call.lower[0]) + static_cast<int>(first));
      call.combine(call.slots, call.total, call.part);
    }
  }
  return first - step;
}

/// Does the same where a thread's units are single items. It runs several of them together.
[[gnu::always_inline]] inline I64 runAhead(const KernelCall &call, I64 done, I64 step, I64 items) {
#pragma clang loop unroll(disable)
  for (; items >> 31 == 0 && done + abi::reductionGroup * step < items;
       done += abi::reductionGroup * step) {
    call.spreadItems(call.slots, call.lanes, done + step, step, 0, 0);
#pragma clang loop unroll(full)
    for (U32 item = 0; item < abi::reductionGroup; ++item)
      call.combine(call.slots, call.total, words(call.lanes) + item * (strideOf(call) / 4));
  }
  return done;
}

[[gnu::always_inline]] inline U32 pick(U32 number, U32 a, U32 b, U32 c, U32 d) {
  const U32 low = (number & 1) != 0 ? b : a;
  const U32 high = (number & 1) != 0 ? d : c;
  return (number & 2) != 0 ? high : low;
}

/// Does what `runUnit` does, for `spreadLanes` lanes whose groups are all whole and start at
/// `start`. Neighbouring lanes run neighbouring items, in four rounds. A lane's own group is then
/// with four lanes of one round, and in each of four shuffles every lane gives one value and gets
/// one.
[[gnu::always_inline]] inline void runSpread(const KernelCall &call, I64 start) {
  static_assert(abi::reductionGroup == 4);
  const U32 lane = __gpu_thread_id_x() % spreadLanes;
  const U32 firstLane = __gpu_thread_id_x() % warpLanes() - lane;
  const U32 round = lane * 4 / spreadLanes;
  const auto lanes = static_cast<Lanes>(~U64{0});
  const U64 size = strideOf(call) / 4;
  __builtin_memset(call.lanes, 0, 4 * strideOf(call));
  call.spreadItems(call.slots, call.lanes, call.lower[0] + start + lane, 0, 0, 0);
#pragma clang loop unroll(full)
  for (U64 k = 0; k < size; ++k) {
    U32 *word = words(call.lanes) + k;
    const auto exchange = [&](U32 turn) {
      const U32 given = pick(lane - turn, word[0], word[size], word[2 * size], word[3 * size]);
      return shuffle(lanes, given,
                     static_cast<int>(firstLane + lane * 4 % spreadLanes + (round + turn) % 4));
    };
    const U32 a = exchange(0), b = exchange(1), c = exchange(2), d = exchange(3);
#pragma clang loop unroll(full)
    for (U32 item = 0; item < 4; ++item)
      word[item * size] = pick(item - round, a, b, c, d);
  }
#pragma clang loop unroll(full)
  for (U32 item = 0; item < 4; ++item)
    accumulate(call, call.part, words(call.lanes) + item * size, item == 0);
}

/// Does the same for items that are too long to run four at once. After each round, the lanes whose
/// groups it has covered fetch their values.
[[gnu::always_inline]] inline void runInRounds(const KernelCall &call, I64 start) {
  const U32 lane = __gpu_thread_id_x() % spreadLanes;
  const auto lanes = static_cast<Lanes>(~U64{0});
#pragma clang loop unroll(disable)
  for (U32 round = 0; round < abi::reductionGroup; ++round) {
    runItem(call, start + round * spreadLanes + lane);
    // A lane that has failed is gone, and has left no value.
    if (call.canFail && ballot(lanes, true) != lanes)
      endThread(*call.control);
#pragma clang loop unroll(full)
    for (U32 item = 0; item < abi::reductionGroup; ++item) {
      const U32 position = lane * abi::reductionGroup + item;
      for (U64 k = 0; k < strideOf(call) / 4; ++k)
        words(call.lanes)[k] =
            shuffle(lanes, words(call.next)[k], static_cast<int>(position % spreadLanes));
      if (position / spreadLanes == round)
        accumulate(call, call.part, call.lanes, item == 0);
    }
  }
}

/// Does what `runUnit` does, with the values that another variant has stored.
[[gnu::always_inline]] inline void readUnit(const KernelCall &call, I64 first, I64 size,
                                            I64 items) {
#pragma clang loop unroll(full)
  for (I64 k = 0; k < I64{abi::reductionGroup}; ++k) {
    if (k >= size || first + k < 0 || first + k >= items)
      continue;
    copyWords(call, words(call.next), words(valuesOf(call)) + (first + k) * (strideOf(call) / 4));
    accumulate(call, call.part, call.next, k == 0 || first + k == 0);
  }
}

/// Leaves the value of the first `count` lanes with lane 0. No more than `most` have one.
[[gnu::always_inline]] inline void reduceWarp(const KernelCall &call, int count, U32 most) {
  const U32 lane = __gpu_thread_id_x() % warpLanes();
  for (U32 distance = most / 2; distance != 0; distance /= 2) {
    for (U64 k = 0; k < strideOf(call) / 4; ++k)
      words(call.next)[k] = shuffleDown(words(call.total)[k], distance);
    if (lane < distance && static_cast<int>(lane + distance) < count)
      call.combine(call.slots, call.total, call.next);
  }
}

/// Leaves the value of the first `count` threads with thread 0.
[[gnu::always_inline]] inline void reduceBlock(const KernelCall &call, U32 count) {
  const U32 thread = __gpu_thread_id_x();
  const U32 warp = thread / warpLanes();
  const U32 warps = (count + warpLanes() - 1) / warpLanes();
  const U64 own = __gpu_num_blocks_x() + U64{__gpu_block_id_x()} * (abi::partialsPerBlock - 1);
  const U64 size = strideOf(call) / 4;
  reduceWarp(call, static_cast<int>(count - warp * warpLanes()), warpLanes());
  if (thread % warpLanes() == 0 && warp < warps) {
    if (size <= mostSharedWords)
      copyWords(call, warpValues + warp * size, words(call.total));
    else
      copyWords(call, partial(call, own + warp), words(call.total));
  }
  barrier();
  if (thread < warps) {
    if (size <= mostSharedWords)
      copyWords(call, words(call.total), warpValues + thread * size);
    else
      copyWords(call, words(call.total), partial(call, own + thread));
  }
  if (warp == 0)
    reduceWarp(call, static_cast<int>(warps), blockThreads / warpLanes());
}

/// A thread that has failed is gone, and the operator must not be given what it left behind.
[[gnu::always_inline]] inline bool anyThreadFailed(const KernelCall &call) {
  barrier();
  if (*static_cast<volatile U32 *>(&call.control->failed) != 0)
    hasFailed = 1;
  if (hasLostLanes())
    hasFailed = 1;
  barrier();
  return hasFailed != 0;
}

/// Hands in the block's value. The block that is the last to do so goes on, with all blocks' value.
[[gnu::always_inline]] inline bool joinBlocks(const KernelCall &call) {
  const U32 thread = __gpu_thread_id_x();
  const U32 blocks = __gpu_num_blocks_x();
  if (thread == 0) {
    copyWords(call, partial(call, __gpu_block_id_x()), words(call.total));
    const U32 finished = countArrival(call.control->finishedBlocks);
    isLastBlock = finished + 1 == blocks;
  }
  barrier();
  if (isLastBlock == 0)
    return false;
  if (thread < blocks)
    copyWords(call, words(call.total), partial(call, thread));
#pragma clang loop unroll(disable)
  for (U32 block = thread + blockThreads; block < blocks; block += blockThreads) {
    copyWords(call, words(call.next), partial(call, block));
    call.combine(call.slots, call.total, call.next);
  }
  reduceBlock(call, blocks < blockThreads ? blocks : blockThreads);
  return true;
}

[[gnu::always_inline]] inline void finish(const KernelCall &call) {
  if (__gpu_thread_id_x() == 0) {
    call.initial(call.slots, call.next);
    call.combine(call.slots, call.next, call.total);
    copyWords(call, words(call.control->result), words(call.next));
    call.control->finishedBlocks = 0;
    flagEnd(call);
  }
}

enum class Items : __UINT8_TYPE__ { Own, Ahead, Spread, InRounds, Stored };

template <Items How> [[gnu::always_inline]] inline void reduce(const KernelCall &call) {
  const U32 thread = __gpu_thread_id_x();
  if (call.canFail) {
    if (thread == 0)
      hasFailed = 0;
    barrier();
    if (How == Items::Stored && anyThreadFailed(call))
      return;
  }
  __builtin_memset(call.total, 0, strideOf(call));
  __builtin_memset(call.next, 0, strideOf(call));

  const I64 items = call.count[0] * call.count[1] * call.count[2] * call.count[3];
  const I64 size = abi::reducesInGroups(call.rank, items) ? abi::reductionGroup : 1;
  const I64 blockStart =
      I64{__gpu_block_id_x()} * blockThreads * size - (call.lower[0] & (size - 1));
  const I64 start = blockStart + thread * size;
  const I64 step = I64{__gpu_num_blocks_x()} * blockThreads * size;
  for (I64 first = start; first < items; first += step) {
    const I64 warpStart = first - thread % spreadLanes * size;
    const bool isWhole = size != 1 && warpStart >= 0 && warpStart + spreadLanes * size <= items;
    if (How == Items::Stored)
      readUnit(call, first, size, items);
    else if (How == Items::Spread && isWhole)
      runSpread(call, warpStart);
    else if (How == Items::InRounds && isWhole)
      runInRounds(call, warpStart);
    else
      runUnit(call, first, size, items);
    accumulate(call, call.total, call.part, first == start);
    if (How == Items::Ahead)
      first = runAhead(call, first, step, items);
    else if (call.group && size != 1)
      first = runWholeGroups(call, first, step, items);
  }
  if (call.canFail && anyThreadFailed(call))
    return;

  const I64 units =
      size == 1 ? items - blockStart : (items - blockStart + size - 1) / abi::reductionGroup;
  reduceBlock(call, units < blockThreads ? static_cast<U32>(units) : blockThreads);
  if (__gpu_num_blocks_x() == 1 || joinBlocks(call))
    finish(call);
}

} // namespace

extern "C" void __gpuc_reduce(const KernelCall &call) { reduce<Items::Own>(call); }
extern "C" void __gpuc_reduce_ahead(const KernelCall &call) { reduce<Items::Ahead>(call); }
extern "C" void __gpuc_reduce_spread(const KernelCall &call) { reduce<Items::Spread>(call); }
extern "C" void __gpuc_reduce_rounds(const KernelCall &call) { reduce<Items::InRounds>(call); }
extern "C" void __gpuc_reduce_stored(const KernelCall &call) { reduce<Items::Stored>(call); }

} // namespace gpuc::codegen
