// Turns what a kernel has left for the host into output and errors.
#pragma once

#include "runtime/devices/device.h"

namespace gpuc::runtime {

/// Prints the kernel's output, and then throws its failure if it had one.
void deliver(const Outcome &outcome, const abi::Descriptor &descriptor);

} // namespace gpuc::runtime
