// The guard's handler of SIGSEGV, and the wrappers around the program's own handlers.
//
// A wrapper keeps the program's handler waiting while its thread is inside the runtime, and brings
// the remainder back before it. Each handler has a wrapper of its own, so code that saves one
// action and later calls or restores it gets what it expects, even if no hook has seen that.
#pragma once

#include "runtime/host/imports.h"

#include <vector>

namespace gpuc::runtime::host {

/// Wraps the handlers that are installed now, and lets the calling thread take SIGSEGV. From then
/// on the hooks keep it so. Returns false if the guard's handler could not be installed.
bool wrapHandlers();

/// Lets the calling thread take SIGSEGV.
void unblockFaults();

void addSignalHooks(std::vector<Redirection> &all);

} // namespace gpuc::runtime::host
