// Finds the claimed data that a foreign function can reach through one of its arguments.
//
// The guard serves that function's loads and stores, and the hooks its calls of libc. But a driver
// or a raw system call must never meet a guarded page, so this data comes back before the call.
#pragma once

#include "runtime/memory/thread_memory.h"

namespace gpuc::runtime::host {

/// `pointer` leads to an object of that size, or of an unknown one if it is 0. Every word there
/// that points into claimed data counts, and so do those in the elements of a vector among its
/// members.
void addReach(ThreadMemory &memory, std::uintptr_t pointer, std::size_t bytes, RangeSet &reach);

} // namespace gpuc::runtime::host
