// The barrier at which the threads of a GPU's block wait for each other.
#pragma once

#include "codegen/ir/calls.h"

namespace gpuc::codegen {

inline constexpr llvm::StringLiteral barrierName = "__gpuc_team_barrier";

/// Makes the threads wait, if `isNeeded` holds.
inline void addBarrier(llvm::Instruction *before, llvm::Value *isNeeded) {
  llvm::IRBuilder<> builder(before);
  callConvergent(builder, barrierName, builder.getVoidTy(),
                 {builder.CreateZExt(isNeeded, builder.getInt64Ty()), builder.getInt64(0),
                  llvm::ConstantPointerNull::get(builder.getPtrTy())});
}

} // namespace gpuc::codegen
