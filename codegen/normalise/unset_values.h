// No kernel sees what a device's memory has held before.
#pragma once

#include "codegen/ir/kernel_ir.h"

#include <llvm/IR/Dominators.h>

namespace gpuc::codegen {

/// Refuses a read of a local that no write can come before. It must see the front end's own IR.
void refuseEarlyReads(llvm::Module &module, const abi::Signatures &signatures);

/// Returns whether none of the writes can come before the first run of `read`.
bool isTooEarly(const llvm::Instruction &read, llvm::ArrayRef<const llvm::Instruction *> writes,
                const llvm::DominatorTree &dominators);

/// Makes each local, and each value of a reduction, start as zero. The clean-up drops most of that,
/// and analysis/zeroing.h does so for arrays.
void zeroLocals(llvm::Module &module, const abi::Signatures &signatures);

/// Fills memory with zeros, which the analysis may drop if no read sees them.
void createZeroing(llvm::IRBuilderBase &builder, llvm::Value *start, std::uint64_t bytes,
                   llvm::Align alignment);
bool isZeroing(const llvm::Instruction &instruction);

} // namespace gpuc::codegen
