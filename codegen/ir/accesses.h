#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {

/// One use of memory by an instruction.
struct Access {
  llvm::Instruction *instruction = nullptr;
  llvm::Use *pointer = nullptr;
  /// 0 if it is not a constant.
  std::int64_t bytes = 0;
  bool reads = false;
  bool writes = false;
  /// Neither atomic nor volatile, nor made by the C library.
  bool isPlain = true;
};

/// Calls of functions with a body have none: their instructions do.
llvm::SmallVector<Access, 2> accessesOf(llvm::Instruction &instruction);

/// Returns the access's bytes as a 64-bit integer. Of a string for `printf`, that is the first.
llvm::Value *lengthOf(llvm::IRBuilderBase &builder, const Access &access);

/// Returns whether the instruction is a fence, or an atomic access that is more than relaxed.
bool ordersOthers(const llvm::Instruction &instruction);

} // namespace gpuc::codegen
