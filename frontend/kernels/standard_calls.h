// The standard's parallel algorithms as a source of kernels. <gpuc/stdpar/call.hpp> has the other
// side.
#pragma once

#include "frontend/kernels/kernel_sources.h"

namespace gpuc::frontend {

void findStandardCalls(const SourceSearch &search, KernelPlan &plan);

} // namespace gpuc::frontend
