// The large allocations that the hooks have given pages of their own, so that the guard can protect
// all of each. They are ordinary blocks of the C library's, and all this needs no lock.
#pragma once

#include "runtime/support/pages.h"

namespace gpuc::runtime::blocks {

// These stand here so that the hooks can inline their tests.
inline constexpr std::size_t largePages = 64;
inline constexpr unsigned mostSmallBlocks = 2048;
inline constexpr unsigned mostUnusedInARow = 64, mostUnusedOfOneSize = 1024;

inline constinit PageTable table;
inline constinit std::atomic<unsigned> smallBlocks = 0;
/// The index is a number of pages, and the last stands for all large ones.
inline constinit std::array<std::atomic<unsigned>, largePages + 1> unusedInARow{};

/// So many large blocks of one size have been freed while kernels used no large block.
struct alignas(8) Streak {
  std::uint32_t pages = 0;
  std::uint32_t length = 0;
};
/// The index is the low bits of the number of pages.
inline constinit std::array<std::atomic<Streak>, 64> streaks{};

inline std::size_t pagesFor(std::size_t bytes) { return (bytes - 1) / pageBytes + 1; }
inline std::atomic<unsigned> &unusedOf(std::size_t bytes) {
  return unusedInARow[std::min(pagesFor(bytes), largePages)];
}

/// Returns true if kernels have used a block of this size since the last few were freed.
inline bool isUsedByKernels(std::size_t bytes) {
  return unusedOf(bytes).load(std::memory_order_relaxed) < mostUnusedInARow;
}

/// Returns true if an allocation of this size should get pages of its own. Below 256 KiB those
/// waste room and time, so the answer is no while many such blocks live, or kernels never use the
/// size. For a larger one it is no only if a loop of the host's keeps allocating just that size.
inline bool isWorthIt(std::size_t bytes) {
  using enum std::memory_order;
  const std::size_t pages = pagesFor(bytes);
  if (pages < largePages)
    return isUsedByKernels(bytes) && smallBlocks.load(relaxed) < mostSmallBlocks;
  const Streak streak = streaks[pages % streaks.size()].load(relaxed);
  return isUsedByKernels(bytes) || streak.pages != pages || streak.length < mostUnusedOfOneSize;
}

void noteUseByKernel(std::size_t bytes);

/// Returns null if there is no memory. The caller must be inside the runtime.
void *allocate(std::size_t bytes, std::size_t alignment);
/// Returns the pages of the block that starts there, or an empty range if none does.
Range at(const void *start);
/// Returns true if the page of that address is a block's.
inline bool owns(std::uintptr_t address) { return table.at(address) != 0; }
/// Returns a small number that nearly always tells the block at that address from earlier ones, or
/// 0 if there is no block.
unsigned markOf(std::uintptr_t address);
/// Makes a block an ordinary one, which the caller then frees or reallocates.
void forget(Range block);

/// Gives whole pages of private memory back to the system. They then read as zeros, and count as
/// untouched. Returns false if that has not worked.
bool discardContents(Range pages);
/// Comes after the release of a block that was aligned to a page.
void letHeapServe(std::size_t bytes);

} // namespace gpuc::runtime::blocks
