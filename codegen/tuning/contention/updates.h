// Atomic updates whose operands can be combined before they reach memory.
//
// A GPU performs the updates of one address one after another, so a histogram or a counter would
// take a thousand times as long as reading its input. Two remedies share this file: bins.h keeps a
// small buffer in each block's scratch, and warps.h combines the lanes that meet at one address.
#pragma once

#include "codegen/analysis/footprint.h"

#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {

/// An associative and commutative operation on 32 or 64 bits. The device library passes its values
/// as integers of that width.
struct Operation {
  llvm::AtomicRMWInst::BinOp kind;
  llvm::Type *type;

  /// Null for what is no relaxed update of that kind. A subtraction counts as an addition.
  static std::optional<Operation> of(const llvm::Instruction &instruction);
  bool operator==(const Operation &) const = default;

  [[nodiscard]] unsigned bytes() const { return type->getScalarSizeInBits() / 8; }
  [[nodiscard]] llvm::IntegerType *word() const;
  /// The word that changes nothing.
  [[nodiscard]] llvm::Constant *identity() const;
  /// The function that combines two words.
  [[nodiscard]] llvm::Function *apply(llvm::Module &module) const;
  /// The function that updates an address with a word, atomically, and returns the old one.
  [[nodiscard]] llvm::Function *update(llvm::Module &module) const;
};

/// Whether items may hand data to each other, which rests on who makes which update, and when.
bool ordersAccesses(const KernelIr &kernel);

} // namespace gpuc::codegen
