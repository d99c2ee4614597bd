// The hooks for MPI's calls that take buffers. Only what a call uses comes back, and what MPI keeps
// after the call, for a request or a window, stays on the host for as long.
//
// They need no header of MPI's: in every implementation a handle is an `int` or a pointer.
#pragma once

#include "runtime/host/imports.h"

#include <vector>

namespace gpuc::runtime::host {

void addMpiHooks(std::vector<Redirection> &all);

} // namespace gpuc::runtime::host
