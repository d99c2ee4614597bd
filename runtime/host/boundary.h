// Decides when a thread's automatic data must come back: before it runs foreign code, by a call or
// a return, and before it synchronises while another thread may be running such code.
#pragma once

#include "abi/boundary.h"
#include "runtime/host/service.h"

namespace gpuc::runtime::host {

extern constinit abi::HostWords words;

/// Resident data may stay while foreign code runs only if the hooks see what that code frees.
inline constinit std::atomic<bool> areReleasesSeen = false;
/// True if the thread has run foreign code since its last launch.
inline constinit thread_local bool hasBeenOutside = true;

/// Where marked code has called the runtime.
struct Caller {
  const void *code;
  /// This is where that address is stored.
  std::uintptr_t slot;
};

/// The runtime has left data on the device for the calling thread, which is inside it.
void noteStay(ThreadMemory &memory, Caller caller);
/// Returns true if the thread's returns are being tested.
bool isStaying();
/// The thread has no automatic data any more.
void noteFlush();

/// These come before the event that they name.
void beforeForeignCode(Trigger trigger);
/// `function` is null unless the test may have been inlined into another.
void beforeReturn(std::uintptr_t slot, const void *function, const void *test);
void beforeSynchronising();
void beforeExit();
/// All frames below that slot have returned.
void noteDepth(std::uintptr_t slot);

/// Lends resident data to a foreign call. It is lent again if a callback returns into that call.
void lendForCall(std::span<const Range> ranges, std::uintptr_t slot, const void *callee);

/// Brings all data back and opens all pages, before code runs that the runtime knows nothing of.
void openEverything(Trigger trigger);

/// After a `fork`, the other threads are gone.
void resetBoundaryInChild();

} // namespace gpuc::runtime::host
