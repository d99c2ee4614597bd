// The blocks that `malloc` and `mmap` have handed out, found by any address within them.
//
// The address space is cut into granules of four sizes. A block is entered where it starts, in the
// coarsest granule that is not larger than the block, so no two live blocks share an entry.
// Entering and removing are therefore plain stores, with no lock and no allocation, and a search
// goes back over at most 128 entries of each size. A block of less than a page takes one byte,
// which relies on glibc's blocks lying at least 32 bytes apart.
#pragma once

#include "runtime/allocations/leaves.h"
#include "runtime/support/pages.h"
#include "runtime/support/ranges.h"

#include <atomic>
#include <optional>

namespace gpuc::runtime::heap {

/// Nothing may be entered until a file whose kernels take pointers has been loaded.
inline constinit std::atomic<bool> isRecorded = false;
/// A library that has just been loaded allocates unseen, perhaps where a block has been freed. So
/// only the releases of the current epoch count, and none do once this is 0.
inline constinit std::atomic<std::uint8_t> epoch = 1;
inline constinit std::atomic<bool> hasUnseenCode = false;
/// Comes once the hooks have reached all libraries.
void noteAllHooked();

void addSlowly(std::uintptr_t start, std::size_t bytes);
void removeLarge(Leaf &leaf, std::uintptr_t start);

/// These two take a block of glibc's, or null.
inline void add(const void *start, std::size_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  if (Leaf *leaf = start ? leafOf(address) : nullptr; leaf && bytes < pageBytes) [[likely]]
    byteOf(*leaf, address).store(liveByte(address, bytes), std::memory_order_relaxed);
  else if (start)
    addSlowly(address, bytes);
}

/// Returns true if the block is known to be smaller than a page.
inline bool remove(const void *start) {
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  Leaf *leaf = start ? leafOf(address) : nullptr;
  if (!leaf)
    return false;
  std::atomic<std::uint8_t> &byte = byteOf(*leaf, address);
  const bool isSmall = (byte.load(std::memory_order_relaxed) & isLive) != 0;
  if (isSmall) [[likely]]
    byte.store(epoch.load(std::memory_order_relaxed) | halfOf(address), std::memory_order_relaxed);
  else
    removeLarge(*leaf, address);
  return isSmall;
}

/// Something that the table does not list starts there now.
void forgetFreed(std::uintptr_t start);

void addMapping(Range range);
/// What is left of a mapping on either side of `pages` stays.
void removeMappings(Range pages);

/// Returns the live block that holds the address, or else the one that ends there.
std::optional<Range> blockAround(std::uintptr_t address);
/// Returns true if a block that has been freed started there. It must lie in no live block.
bool wasFreed(std::uintptr_t address);

} // namespace gpuc::runtime::heap
