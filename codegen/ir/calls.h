// Uses of what is defined later: the device library, the math library and a block's scratch.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {

/// Calls a function, and declares it, with its arguments' types, if the module lacks it.
llvm::CallInst *callByName(llvm::IRBuilderBase &builder, const llvm::Twine &name,
                           llvm::Type *result, llvm::ArrayRef<llvm::Value *> arguments);

/// Does the same for a function in which a GPU's threads meet.
llvm::CallInst *callConvergent(llvm::IRBuilderBase &builder, const llvm::Twine &name,
                               llvm::Type *result, llvm::ArrayRef<llvm::Value *> arguments);

/// Moves the entry block's variables to its start. One after a split would leave the fixed frame.
void gatherVariables(llvm::Function &function);

/// Returns whether the intrinsic becomes a call of the math library on a GPU.
bool isMathIntrinsic(llvm::Intrinsic::ID intrinsic);

/// Returns a place in a GPU block's scratch, which is all one piece, whose size the launch gives.
llvm::Value *blockScratch(llvm::IRBuilderBase &builder, llvm::Value *offset);
inline constexpr llvm::StringLiteral blockScratchName = "gpuc_scratch";
inline constexpr std::int64_t blockScratchAlignment = 128;
/// Both vendors give scratch this number.
inline constexpr unsigned sharedAddressSpace = 3;

} // namespace gpuc::codegen
