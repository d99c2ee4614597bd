// Clang's driver plans a command line, and gpuc adjusts the plan: it compiles in place of Clang,
// and links the runtime.
#pragma once

#include "driver/options.h"

namespace gpuc::driver {

/// Runs the plan or, for `-###`, prints it. Returns the exit status.
int planAndRun(const CommandLine &line);

} // namespace gpuc::driver
