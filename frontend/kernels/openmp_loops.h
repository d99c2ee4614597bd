// OpenMP's loops as a source of kernels. The survey has written their launches (openmp/rewrites.h).
#pragma once

#include "frontend/kernels/kernel_sources.h"

namespace gpuc::frontend {

void findOpenMpLoops(const SourceSearch &search, KernelPlan &plan);

} // namespace gpuc::frontend
