#include "runtime/allocations/small_blocks.h"

#include "runtime/support/pages.h"

#include <bit>
#include <malloc.h>
#include <pthread.h>
#include <span>

// A static link with another allocator must not pull in glibc's for this.
#pragma weak malloc_usable_size

namespace gpuc::runtime::heap::small {
namespace {

using enum std::memory_order;

/// These are the low bits of a word's fields.
constexpr std::uint64_t liveBits = 0x5555'5555'5555'5555;

void forgetFreed(Leaf &leaf, std::uintptr_t plot) {
  for (std::atomic<std::uint64_t> &word : std::span(&wordOf(leaf, plot), plotSpan / wordSpan)) {
    const std::uint64_t old = word.load(relaxed);
    word.store(old & (liveBits | (old & liveBits) << 1), relaxed);
  }
}

template <class Visit> void forEachOwner(Visit visit) {
  for (Leaf *leaf = newestLeaf; leaf; leaf = leaf->earlier)
    std::ranges::for_each(leaf->owners, visit);
}

void leavePlots(void *) {
  forEachOwner([self = thisOwner()](std::atomic<std::uintptr_t> &owner) {
    for (std::uintptr_t seen = owner.load(relaxed);
         (seen & ~isOutdated) == self &&
         !owner.compare_exchange_weak(seen, nobody | (seen & isOutdated));)
      continue;
  });
}

/// The next thread then gets the plots with the arena, and need not share them. Nothing else
/// depends on it.
void leavePlotsAtEnd() {
  static const std::optional<pthread_key_t> key = [] {
    pthread_key_t made = 0;
    return pthread_key_create(&made, leavePlots) == 0 ? std::optional(made) : std::nullopt;
  }();
  if (key)
    pthread_setspecific(*key, &key);
}

Range blockAt(std::uintptr_t start, State state) {
  const std::size_t usable = malloc_usable_size(reinterpret_cast<void *>(start));
  // The program may have written over that byte, and another thread may have freed the block.
  const std::size_t padding = state == Padded && usable != 0
                                  ? reinterpret_cast<const std::uint8_t *>(start)[usable - 1]
                                  : 0;
  return {start, start + usable - (padding <= usable ? padding : 0)};
}

} // namespace

void set(Leaf &leaf, std::uintptr_t start, State state) {
  std::atomic<std::uintptr_t> &owner = ownerOf(leaf, start);
  for (const std::uintptr_t self = thisOwner();;) {
    std::uintptr_t seen = owner.load(relaxed);
    if (seen == self)
      return setField(leaf, start, state);
    if ((seen & isShared) != 0)
      return setByte(leaf, start, state);
    const std::uintptr_t thread = seen & ~isOutdated;
    if (thread == self) {
      forgetFreed(leaf, start & -plotSpan);
      owner.compare_exchange_strong(seen, self);
    } else if (thread != 0 && thread != nobody) {
      owner.compare_exchange_strong(seen, seen | isShared);
    } else if (owner.compare_exchange_strong(seen, self | (seen & isOutdated))) {
      leavePlotsAtEnd();
    }
  }
}

void outdate() {
  forEachOwner([](std::atomic<std::uintptr_t> &owner) {
    if (owner.load(relaxed) != 0)
      owner |= isOutdated;
  });
}

bool add(Leaf &leaf, void *block, std::size_t bytes) {
  const std::size_t usable = malloc_usable_size(block);
  if (usable > bytes + mostPadding)
    return false;
  if (usable > bytes)
    static_cast<std::uint8_t *>(block)[usable - 1] = usable - bytes;
  set(leaf, reinterpret_cast<std::uintptr_t>(block), usable > bytes ? Padded : Full);
  return true;
}

Range blockStartingAt(std::uintptr_t address) {
  Leaf *leaf = address % fieldSpan == 0 ? leafOf(address) : nullptr;
  const State state = leaf ? stateAt(*leaf, address) : None;
  return (state & isLive) != 0 ? blockAt(address, state) : Range();
}

std::optional<Range> blockBefore(std::uintptr_t address) {
  const std::uintptr_t lowest = address - std::min(address, pageBytes);
  for (std::uintptr_t end = (address & -fieldSpan) + fieldSpan; end > lowest;) {
    const std::uintptr_t last = end - fieldSpan, first = last & -wordSpan;
    Leaf *leaf = leafOf(last);
    const std::uintptr_t owner = leaf ? ownerOf(*leaf, last).load(relaxed) : 0;
    if ((owner & isShared) != 0) {
      if (const State state = stateAt(*leaf, last); (state & isLive) != 0)
        return blockAt(last, state);
      end = last;
      continue;
    }
    const std::uint64_t word = owner != 0 ? wordOf(*leaf, last).load(relaxed) : 0;
    if (const std::uint64_t live = word & liveBits >> (62 - shiftOf(last)); live != 0) {
      const std::uintptr_t start = first + std::bit_width(live) / 2 * fieldSpan;
      return blockAt(start, State(word >> shiftOf(start) & stateBits));
    }
    end = first;
  }
  return std::nullopt;
}

bool wasFreed(Leaf &leaf, std::uintptr_t start, std::uintptr_t now) {
  const std::uintptr_t owner = ownerOf(leaf, start).load(acquire);
  const unsigned byte = (owner & isShared) != 0 ? byteOf(leaf, start).load(relaxed) : 0;
  return stateAt(leaf, start) == Freed &&
         (byte != 0 ? (byte >> epochShift & epochBits) == now : (owner & isOutdated) == 0);
}

} // namespace gpuc::runtime::heap::small
