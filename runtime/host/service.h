// Lets a hook, the gate or a signal's handler work on the table.
//
// A handler may have interrupted `malloc`, and may have little stack. So it hands its work to a
// thread that exists for this, and waits.
#pragma once

#include "runtime/memory/thread_memory.h"
#include "runtime/profile/trigger.h"
#include "runtime/support/marks.h"

namespace gpuc::runtime::host {

/// The process sets this before anything else here is used.
inline constinit ThreadMemory &(*adoptThread)() = nullptr;
/// This is null until the thread first needs it.
inline constinit thread_local ThreadMemory *ownMemory = nullptr;
/// True from the start of a signal's handler until it returns, or until the thread launches.
inline constinit thread_local bool isInHandler = false;

using Job = std::function<void(ThreadMemory &)>;

/// Does the job for the calling thread, and keeps `errno`. A failure ends the process. For a fault,
/// `address` lets a wait that would never end name the data.
void perform(Trigger trigger, const Job &job, std::uintptr_t address = 0) noexcept;

/// Starts the thread, unless this process has it already.
void startService();

/// The faults of the vendors' drivers cannot be served.
inline constinit CodeRanges driverCode;

} // namespace gpuc::runtime::host
