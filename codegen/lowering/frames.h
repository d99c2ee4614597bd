// The stack that an item's locals take.
#pragma once

#include "abi/descriptor.h"
#include "codegen/ir/kernel_ir.h"

namespace gpuc::codegen {

/// Notes it in `descriptor`. More than the target has adds an error.
void measureFrame(KernelIr &kernel, abi::Descriptor &descriptor);

} // namespace gpuc::codegen
