// `gpuc::parallel_for` and its kin as a source of kernels. It finds the spaces that are constants.
#pragma once

#include "frontend/kernels/kernel_sources.h"

namespace gpuc::frontend {

void findLaunches(const SourceSearch &search, KernelPlan &plan);

} // namespace gpuc::frontend
