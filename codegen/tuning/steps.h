// Builds a GPU's sequence kernel (abi/sequence.h), which holds one more copy of each short item.
//
// Only a launch knows which kernels follow each other, and which of their buffers are the same. So
// the kernel reads its steps from its parameters, and one of them serves every order of launches.
#pragma once

#include "codegen/analysis/cost.h"
#include "codegen/analysis/slots.h"

namespace gpuc::codegen {

/// Decides whether the kernel's launches may be steps, on every target.
void planStep(const KernelIr &kernel, const Slots &slots, const KernelCost &cost,
              abi::Descriptor &descriptor);

void buildStep(const KernelIr &kernel, const Slots &slots, const abi::Descriptor &descriptor);

/// Makes the sequence kernel, if there is any step.
void joinSteps(llvm::Module &module, const abi::Signatures &signatures, const Target &target);

/// Comes after the optimiser, which is quicker on each step alone, and knows more of its buffers.
void inlineSteps(llvm::Module &module);

} // namespace gpuc::codegen
