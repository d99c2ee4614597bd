// Living with libraries that hold the runtime of the first release. That has no note, and shares
// only through symbols: it hands its calls to the `__gpuc_*` functions of the global scope, if
// there are any, and otherwise serves them itself.
#pragma once

#include "runtime/functions.h"
#include "runtime/support/ranges.h"

#include <string>

namespace gpuc::runtime {

/// If such a runtime has come first and can be reached, it serves this library too: nothing is
/// deferred, and what it has no function for is an error. Null otherwise.
const Functions *adoptReleasedRuntime();

/// The name of a library that runs its kernels with such a runtime; empty if there is none.
/// `isRegistered` tells whether any bundle within a library has come to this runtime.
std::string findUnsharedRuntime(bool (*isRegistered)(Range image));

} // namespace gpuc::runtime
