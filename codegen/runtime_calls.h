// Ties failures, `printf` and recursion to the control block.
#pragma once

#include "codegen/slots.h"

namespace gpuc::codegen {

/// Gives the kernel its own copies of the recursive functions, which it may share with others.
/// Each takes two more parameters: the control block, and an address in the stack's first frame.
void copyRecursiveFunctions(KernelIr &kernel);

/// Also makes recursion fail before it overflows the stack, and lists the sites in `descriptor`.
void lowerRuntimeCalls(KernelIr &kernel, Slots &slots, bundler::Descriptor &descriptor);

} // namespace gpuc::codegen
