// Turns kinds of undefined behaviour into failures, where they would vanish or crash.
#pragma once

#include "codegen/ir/kernel_ir.h"

namespace gpuc::codegen {

/// A loop without a way out, as when an unsigned counter is tested for `>= 0`. Its loads are dead,
/// so no check would see them leave their buffer, and the optimiser would delete the rest.
void failEndlessLoops(llvm::Function &function);

/// The optimiser takes a pointer that is either null or an element's to be the element's, even
/// where that is out of bounds.
void checkNullPointers(llvm::Function &function);

/// An integer division by zero, or one that overflows, ends the process on a CPU.
void checkDivisions(const KernelIr &kernel);

} // namespace gpuc::codegen
