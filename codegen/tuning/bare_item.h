// A copy of the item that takes the fast variant's parameters one by one, and so knows by itself
// that its buffers are apart. It can be optimised before it has an entry function.
#pragma once

#include "codegen/analysis/slots.h"
#include "codegen/ir/optimiser.h"

#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {

/// Whether the item touches memory by plain accesses alone, and calls nothing but the math library.
/// Then no item can tell in which order others run.
bool isSelfContained(const KernelIr &kernel);
/// Returns the item's first instruction that does anything else, or null.
const llvm::Instruction *findOutsideEffect(const KernelIr &kernel);

/// After `Slots::describe`. The indices come last, in 32 bits, after the place for a reduction's
/// value. Loops of a few rounds are unrolled, and what a loop accumulates in memory is in a
/// register.
llvm::Function *makeBareItem(const KernelIr &kernel, const Slots &slots, Optimiser &optimiser);

/// Starts a function with the item's own parameters, and leaves `builder` before its return.
/// `arguments` gets those that a bare item takes ahead of its indices.
llvm::Function *startCaller(const KernelIr &kernel, const Slots &slots,
                            llvm::IRBuilderBase &builder,
                            llvm::SmallVectorImpl<llvm::Value *> &arguments);

/// The entry function says again that the buffers are apart, and for a whole thread.
void forgetAliasing(llvm::Function &function);

void allowManyRegisters(const KernelIr &kernel, llvm::Function &thread);

} // namespace gpuc::codegen
