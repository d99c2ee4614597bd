// A copy of the item that takes the fast variant's parameters one by one, and so knows by itself
// that its buffers are apart. It can be optimised before it has an entry function.
#pragma once

#include "codegen/analysis/slots.h"
#include "codegen/ir/optimiser.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace gpuc::codegen {

/// Whether the item touches memory by plain accesses alone, and calls nothing but the math library.
/// Then no item can tell in which order others run.
bool isSelfContained(const KernelIr &kernel);
/// Returns the item's first instruction that does anything else, or null.
const llvm::Instruction *findOutsideEffect(const KernelIr &kernel);

/// A bare item of a reduction takes either the place of its own value, or an array with a place for
/// each item of the space.
enum class ValueIn : std::uint8_t { OwnPlace, Array };

/// After `Slots::describe`. The indices come last, in 32 bits, after the place for a reduction's
/// value. Loops of a few rounds are unrolled, and what a loop accumulates in memory is in a
/// register.
llvm::Function *makeBareItem(const KernelIr &kernel, const Slots &slots, Optimiser &optimiser,
                             ValueIn valueIn = ValueIn::OwnPlace);

/// Returns a bare item's parameter for the space's `Lower` or `Count` in one dimension.
llvm::Value *boundIn(llvm::Function &bare, const Slots &slots, abi::Slot::Kind kind,
                     std::uint32_t dimension);

/// Returns true if a bare item's parameter with this number points to the card's memory.
bool isBufferParameter(const Slots &slots, unsigned number);

/// Returns a copy of `item` that takes `more` parameters after its own. With a `result`, the caller
/// must replace its returns.
llvm::Function *copyWithParameters(llvm::Function &item, llvm::ArrayRef<llvm::Type *> more,
                                   llvm::ValueToValueMapTy &copies, llvm::Type *result = nullptr);

/// Starts a function with the item's own parameters, and leaves `builder` before its return.
/// `arguments` gets those that a bare item takes ahead of its indices.
llvm::Function *startCaller(const KernelIr &kernel, const Slots &slots,
                            llvm::IRBuilderBase &builder,
                            llvm::SmallVectorImpl<llvm::Value *> &arguments);

/// Returns a function that passes the item's own parameters to a copy of a bare item. It has that
/// copy's further parameters and its result too.
llvm::Function *makeCaller(const KernelIr &kernel, const Slots &slots, llvm::Function &bare);

/// The entry function says again that the buffers are apart, and for a whole thread.
void forgetAliasing(llvm::Function &function);

/// The thread gets as many as leave room for so many blocks on a multiprocessor.
void allowManyRegisters(const KernelIr &kernel, llvm::Function &thread, unsigned blocks = 1);

} // namespace gpuc::codegen
