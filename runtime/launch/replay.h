// Runs a kernel as the host code that it was written as, for debuggers, sanitizers and coverage.
//
// That code has none of the kernel's checks. So the launch first runs the checked kernel on
// temporary copies of its data, as it would on a GPU. Only then are the items *replayed* on the
// program's own memory, one by one and on the calling thread.
#pragma once

#include "runtime/launch/decode.h"

#include <gpuc/detail/entry_points.hpp>

namespace gpuc::runtime {

/// This is null unless the calling thread is within a replay.
inline constinit thread_local detail::replay_state *currentReplay = nullptr;

/// Returns true if a tool would gain from the replay, or if `GPUC_REPLAY` asks for it.
bool isWanted(const abi::Replay &replay);

/// Says how the checked kernel must run.
Launch::Order orderBeforeReplay();

/// Returns true, and says so once, if another process may write beside the kernel. The replay's
/// stores could then not be undone.
bool writesSharedMemory(const Request &request, const Operands &operands);

/// Follows the checked kernel, and drops what that has printed, since the items print again. After
/// a failure it runs only under a debugger, and only up to the item that has failed. Returns true
/// if the checked kernel's results are to become the program's.
bool replay(const Request &request, Outcome &outcome);

/// Returns zeros that last until the end of the item that is being replayed.
void *allocateForItem(std::size_t bytes, std::size_t alignment);

} // namespace gpuc::runtime
