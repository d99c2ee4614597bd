// The part of the table in heap.h that holds glibc's blocks of less than a page.
//
// A block has a state of two bits, in the *field* of the 16 bytes with which it starts. The
// allocator knows how many bytes it could hold. If the program has asked for fewer, the last of the
// unused bytes says how many those are.
//
// Neighbours share a word of fields, and an atomic operation would cost more than `malloc` does. So
// the heap is cut into *plots*, and only the thread that has first come to a plot writes its
// words. Once another thread has had to change a state there, the plot is *shared*. Each new state
// in it then goes into a byte of the block's own, which overrides the fields. That relies on
// glibc's blocks lying at least 32 bytes apart, and takes twice the room.
#pragma once

#include "runtime/allocations/leaves.h"
#include "runtime/support/ranges.h"

#include <optional>

namespace gpuc::runtime::heap::small {

enum State : unsigned { None = 0, Full = 1, Freed = 2, Padded = 3 };
inline constexpr std::uint64_t isLive = 1, stateBits = 3;
inline constexpr std::size_t mostPadding = 255;

/// A plot's owner is 0 until it holds a block, and then a thread's pointer, or `nobody` once that
/// thread has ended. The flags lie in its low bits, and the second says that the plot's `Freed`
/// fields are of an earlier epoch.
inline constexpr std::uintptr_t isShared = 1, isOutdated = 2, nobody = 4;
/// Beside these, a block's byte has its state and the epoch.
inline constexpr unsigned isWritten = 0x80, isInUpperHalf = 0x40, epochShift = 2;

inline std::atomic<std::uintptr_t> &ownerOf(Leaf &leaf, std::uintptr_t start) {
  return leaf.owners[start % leafSpan / plotSpan];
}
inline std::atomic<std::uint64_t> &wordOf(Leaf &leaf, std::uintptr_t start) {
  return leaf.words[start % leafSpan / wordSpan];
}
inline std::atomic<std::uint8_t> &byteOf(Leaf &leaf, std::uintptr_t start) {
  return leaf.bytes[start % leafSpan / byteSpan];
}
/// The address must be a multiple of `fieldSpan`. Only the low six bits of the position count.
inline std::uint64_t positionOf(std::uintptr_t start) { return start / (fieldSpan / 2); }
inline std::uint64_t shiftOf(std::uintptr_t start) { return positionOf(start) % 64; }
inline unsigned halfOf(std::uintptr_t start) {
  return start % byteSpan / fieldSpan * isInUpperHalf;
}

inline std::uintptr_t thisOwner() {
  return reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer());
}

/// Compilers shift a mask into place for these, which takes three times the work.
inline std::uint64_t withBit(std::uint64_t word, std::uint64_t position) {
  asm("btsq %1, %0" : "+r"(word) : "r"(position) : "cc");
  return word;
}
/// Returns true if the bit was set.
inline bool clearBit(std::uint64_t &word, std::uint64_t position) {
  bool wasSet = false;
  asm("btrq %2, %0" : "+r"(word), "=@ccc"(wasSet) : "r"(position));
  return wasSet;
}
inline std::uint64_t withoutBit(std::uint64_t word, std::uint64_t position) {
  clearBit(word, position);
  return word;
}

inline void setField(Leaf &leaf, std::uintptr_t start, std::uint64_t state) {
  std::atomic<std::uint64_t> &word = wordOf(leaf, start);
  const std::uint64_t old = word.load(std::memory_order_relaxed), position = positionOf(start);
  const std::uint64_t half =
      (state & isLive) != 0 ? withBit(old, position) : withoutBit(old, position);
  const std::uint64_t with = withBit(half, position + 1), without = withoutBit(half, position + 1);
  word.store(__builtin_unpredictable(state >= Freed) ? with : without, std::memory_order_relaxed);
}

inline void setByte(Leaf &leaf, std::uintptr_t start, std::uint64_t state) {
  const std::uintptr_t when = state == Freed ? epoch.load(std::memory_order_relaxed) : 0;
  byteOf(leaf, start)
      .store(isWritten | halfOf(start) | when << epochShift | state, std::memory_order_relaxed);
}

/// Takes the plot if nobody has it, and shares it if another thread does.
void set(Leaf &leaf, std::uintptr_t start, State state);

inline State stateAt(Leaf &leaf, std::uintptr_t start) {
  using enum std::memory_order;
  if ((ownerOf(leaf, start).load(relaxed) & isShared) != 0) [[unlikely]]
    if (const unsigned byte = byteOf(leaf, start).load(relaxed); byte != 0)
      return (byte & isInUpperHalf) == halfOf(start) ? State(byte & stateBits) : None;
  return State(wordOf(leaf, start).load(relaxed) >> shiftOf(start) & stateBits);
}

/// This is the size of the block with its header, and three flags.
inline std::size_t headerOf(const void *block) {
  return static_cast<const std::size_t *>(block)[-1];
}

/// Enters a block that `malloc` has just returned, with glibc's usual header before it. Returns
/// false if that takes `heap::add`, as it does for null, whose plot has no owner.
inline bool tryAdd(void *block, std::size_t bytes) {
  constexpr std::size_t isMapped = 2, flags = 7;
  const auto start = reinterpret_cast<std::uintptr_t>(block);
  Leaf *leaf = leafOfBlock(start);
  if (!leaf) [[unlikely]]
    return false;
  const auto enter = [&](auto setState) {
    const std::size_t header = headerOf(block);
    if ((header & isMapped) != 0) [[unlikely]]
      return false;
    const std::size_t usable = (header & ~flags) - sizeof header;
    const std::uint8_t padding = usable - bytes;
    // Without padding this clears a byte that has no value yet, which is cheaper than a branch.
    static_cast<std::uint8_t *>(block)[usable - 1] = padding;
    setState(*leaf, start, padding == 0 ? Full : Padded);
    return true;
  };
  const std::uintptr_t owner = ownerOf(*leaf, start).load(std::memory_order_relaxed);
  if (owner == thisOwner()) [[likely]]
    return enter(setField);
  return (owner & isShared) != 0 && enter(setByte);
}

/// Returns false if the block is not known to be small, or if it takes `remove`.
inline bool tryRemove(const void *block) {
  using enum std::memory_order;
  const auto start = reinterpret_cast<std::uintptr_t>(block);
  Leaf *leaf = leafOfBlock(start);
  if (!leaf) [[unlikely]]
    return false;
  const std::uintptr_t owner = ownerOf(*leaf, start).load(relaxed);
  if (owner == thisOwner()) [[likely]] {
    std::atomic<std::uint64_t> &word = wordOf(*leaf, start);
    std::uint64_t bits = word.load(relaxed);
    if (!clearBit(bits, positionOf(start))) [[unlikely]]
      return false;
    word.store(withBit(bits, positionOf(start) + 1), relaxed);
    return true;
  }
  if ((owner & isShared) == 0 || (byteOf(*leaf, start).load(relaxed) & isLive) == 0)
    return false;
  setByte(*leaf, start, Freed);
  return true;
}

/// Returns false if the block is not known to be small.
inline bool remove(const void *block) {
  const auto start = reinterpret_cast<std::uintptr_t>(block);
  Leaf *leaf = leafOfBlock(start);
  if (!leaf || (stateAt(*leaf, start) & isLive) == 0)
    return false;
  set(*leaf, start, Freed);
  return true;
}

/// Returns false if the block has too much padding, as only one with pages of its own can.
bool add(Leaf &leaf, void *block, std::size_t bytes);

/// Comes when a new epoch has begun.
void outdate();

/// Returns an empty range unless a live block starts there.
Range blockStartingAt(std::uintptr_t address);
/// Returns the last live block that starts at or before the address, if it can reach that.
std::optional<Range> blockBefore(std::uintptr_t address);
/// Returns true if a block that started there has been freed in the current epoch, which is `now`.
bool wasFreed(Leaf &leaf, std::uintptr_t start, std::uintptr_t now);

} // namespace gpuc::runtime::heap::small
