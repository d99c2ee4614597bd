// The blocks that `malloc` and `mmap` have handed out, found by any address within them.
//
// A block of a page or more is entered where it starts, in the coarsest of three granules that is
// not larger than the block, so no two live blocks share an entry. Entering and removing are
// therefore plain stores, with no lock and no allocation, and a search goes back over about 64
// entries of each size. small_blocks.h has the others.
#pragma once

#include "runtime/allocations/small_blocks.h"
#include "runtime/support/pages.h"

#include <atomic>
#include <optional>

namespace gpuc::runtime::heap {

/// Nothing may be entered until a file whose kernels take pointers has been loaded.
inline constinit std::atomic<bool> isRecorded = false;
/// True from the loading of a library until the next epoch (leaves.h) begins.
inline constinit std::atomic<bool> hasUnseenCode = false;
/// Comes once the hooks have reached all libraries.
void noteAllHooked();

/// These two take a block of glibc's, or null. `remove` returns true if the block is known to be
/// smaller than a page.
void add(void *block, std::size_t bytes);
bool remove(const void *block);

inline void fill(Entry &entry, Range block) {
  entry.start.store(block.begin, std::memory_order_relaxed);
  entry.bytes.store(block.size(), std::memory_order_release);
}

/// Returns the entry of the live block that starts there, or null.
inline Entry *liveEntryAt(Leaf &leaf, std::uintptr_t start) {
  const auto at = [&](const Level &level) {
    Entry &entry = entryOf(leaf, level, start);
    return entry.start.load(std::memory_order_relaxed) == start &&
                   entry.bytes.load(std::memory_order_acquire) != 0
               ? &entry
               : nullptr;
  };
  Entry *found = at(levels[0]);
  found = found ? found : at(levels[1]);
  return found ? found : at(levels[2]);
}

/// Does what `add` does for most blocks of a page or more, and returns false for all others.
inline bool tryAddLarge(void *block, std::size_t bytes) {
  const Range range = Range::of(block, bytes);
  Leaf *leaf = leafOfBlock(range.begin);
  if (!leaf || !block || bytes < pageBytes || bytes >> levels[2].shift != 0 ||
      (small::stateAt(*leaf, range.begin) & small::isLive) != 0) [[unlikely]]
    return false;
  fill(bytes >> levels[1].shift != 0 ? entryOf(*leaf, levels[1], range.begin)
                                     : entryOf(*leaf, levels[0], range.begin),
       range);
  return true;
}

/// Removes a block of glibc's that has an entry, and returns its size. Returns 0 for any other.
inline std::size_t removeLarge(const void *block) {
  const auto start = reinterpret_cast<std::uintptr_t>(block);
  Leaf *leaf = leafOfBlock(start);
  Entry *entry = leaf ? liveEntryAt(*leaf, start) : nullptr;
  if (!entry)
    return 0;
  const std::size_t bytes = entry->bytes.load(std::memory_order_relaxed);
  entry->bytes.store(0, std::memory_order_relaxed);
  entry->start.store(start | epoch.load(std::memory_order_relaxed), std::memory_order_relaxed);
  return bytes;
}

/// Something that the table does not list starts there now.
void forgetFreed(std::uintptr_t start);

/// A mapping that the program has *placed* at an address of its choice becomes one with those that
/// it touches.
void addMapping(Range range, bool isPlaced);
/// What is left of a mapping on either side of `pages` stays.
void removeMappings(Range pages);

/// Returns the live block that holds the address, or else the one that ends there.
std::optional<Range> blockAround(std::uintptr_t address);
/// Quickly returns the block that starts at the address, or the large one in which `blockAround`
/// has lately found it. Otherwise the result is empty.
Range recentBlockAround(std::uintptr_t address);
/// Returns true if a block that has been freed started there, though a live one may now
/// hold the address.
bool wasFreed(std::uintptr_t address);

} // namespace gpuc::runtime::heap
