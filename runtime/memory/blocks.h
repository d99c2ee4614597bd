// The large allocations that the hooks have given pages of their own, so that the guard can protect
// all of each. They are ordinary blocks of the C library's, and all this needs no lock.
#pragma once

#include "runtime/support/pages.h"

namespace gpuc::runtime::blocks {

/// Returns true if an allocation of this size should get pages of its own. Below 256 KiB those
/// waste room and time, so the answer is no while many such blocks live, or kernels never use the
/// size. For a larger one it is no only if a loop of the host's keeps allocating just that size.
bool isWorthIt(std::size_t bytes);
/// Returns true if kernels have used a block of this size since the last few were freed.
bool isUsedByKernels(std::size_t bytes);
void noteUseByKernel(std::size_t bytes);

/// Returns null if there is no memory. The caller must be inside the runtime.
void *allocate(std::size_t bytes, std::size_t alignment);
/// Returns the pages of the block that starts there, or an empty range if none does.
Range at(const void *start);
/// Returns true if the page of that address is a block's.
bool owns(std::uintptr_t address);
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
