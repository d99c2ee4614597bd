// The last steps of lowering, after which the kernel's functions and parameters are final.
#pragma once

#include "codegen/analysis/slots.h"

namespace gpuc::codegen {

/// Deletes only what has no effect, so that the accesses stay as the analysis has seen them.
void dropDeadCode(const KernelIr &kernel);

/// Makes parameters of the cells that are still in use. Too many of them add an error.
void layOutParameters(KernelIr &kernel, Slots &slots, abi::Descriptor &descriptor);

} // namespace gpuc::codegen
