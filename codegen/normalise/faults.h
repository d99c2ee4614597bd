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

/// `printf` reads a string up to its terminator. This pass makes the kernel read it first, so that
/// one without a terminator is out of bounds.
void readPrintedStrings(llvm::Function &function);

/// An integer division by zero, or one that overflows, ends the process on a CPU, and gives some
/// number on a GPU. This pass requires a result of each, before the optimiser can fold it.
void markDivisions(llvm::Module &module);

/// `std::atomic_ref` leaves it to the program to align a type such as `std::complex<float>`. This
/// pass requires that, so that one instruction serves.
void alignAtomics(llvm::Module &module);

/// The optimiser takes the end of a function that returns a value for a place that nothing reaches.
void failMissingReturns(llvm::Module &module, const abi::Signatures &signatures);

} // namespace gpuc::codegen
