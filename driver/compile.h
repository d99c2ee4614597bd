// `gpuc -cc1`: compiles one file, as a job of the plan.
#pragma once

#include <llvm/ADT/ArrayRef.h>

namespace gpuc::driver {

void initialiseTargets();

/// `arguments` follow `-cc1`. Returns the exit status.
int compile(llvm::ArrayRef<const char *> arguments);

} // namespace gpuc::driver
