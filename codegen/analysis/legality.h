#pragma once

#include "codegen/ir/device_library.h"
#include "codegen/ir/kernel_ir.h"

namespace gpuc::codegen {

/// Refuses what cannot run on a device. The CPU is held to the same rules, so that a program does
/// not stop compiling when a GPU target is added; only x86 intrinsics are left to the GPUs' passes.
void checkLegality(KernelIr &kernel, const DeviceLibrary &library);

} // namespace gpuc::codegen
