// The hooks that take the place of functions of libc, libstdc++ and MPI, for marked and foreign
// code alike. Each lets all pass while its thread is inside the runtime.
#pragma once

#include "runtime/host/imports.h"
#include "runtime/support/ranges.h"

#include <optional>

namespace gpuc::runtime::host {

/// allocation_hooks.cpp records blocks, gives large ones pages of their own, and drops the copies
/// of what is freed.
void addAllocationHooks(std::vector<Redirection> &all);
/// Comes once the calls are redirected. Returns null, or else why some releases go unseen.
const char *startAllocationHooks();
void stopGivingPages();
/// Fills the table of allocations from now on, if the allocator is glibc's.
void startRecording();
/// Returns the block that `malloc` or else `new` has returned there, if the allocator can tell.
std::optional<Range> blockAt(void *start, bool isOfMalloc);
/// Marked code is about to free the block, and no hook may see that.
void beforeRelease(Range block);

/// buffer_hooks.cpp serves the calls that hand the program's memory to the system.
void addBufferHooks(std::vector<Redirection> &all);
/// system_hooks.cpp serves mappings, the loader, threads and exceptions.
void addSystemHooks(std::vector<Redirection> &all);
/// The next thread that the caller starts runs marked code.
inline constinit thread_local bool startsMarkedThread = false;
/// True once it is known that the process's kernels work in place, so that nothing needs doing.
inline constinit std::atomic<bool> isIdle = false;
/// True while the thread is within a call of MPI.
inline constinit thread_local bool isInMpi = false;
/// True if a library may have been loaded since the last launch.
inline constinit std::atomic<bool> mayHaveNewLibrary = true;

} // namespace gpuc::runtime::host
