// Starts and stops all that lets data stay on a device while the host's code runs.
#pragma once

#include "runtime/profile/profile.h"

namespace gpuc::runtime::host {

/// Arms the process's marked code and installs the hooks. This comes when a library with kernels is
/// loaded, since the allocations that need pages of their own come before the first launch.
void attach(Profile *profile);

/// Comes before each use of a card that has memory of its own. The first starts the guard, and the
/// others catch up with what foreign code may have changed.
void prepare();
/// Takes the place of `prepare` on a device that works in place.
void followLibraries();
/// Starts the table of allocations, whichever device will run the kernels.
void recordAllocations(Profile *profile);

/// The process's kernels work in place, so nothing will ever need any of this.
void standDown();

/// Something may reach the host's memory unseen from now on, so the guard ends.
void giveUpGuard(const char *why);

/// Returns true if `function` is one of the hooks.
bool isHook(const void *function);

} // namespace gpuc::runtime::host
