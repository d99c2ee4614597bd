// Adds gpuc's own passes to the pipeline that optimises the host's code.
#pragma once

#include "driver/options.h"

namespace clang {
class CompilerInstance;
} // namespace clang

namespace gpuc::driver {

/// Comes before the parse, since the passes may need line numbers.
void addHostPasses(clang::CompilerInstance &compiler, const OffloadOptions &options);

} // namespace gpuc::driver
