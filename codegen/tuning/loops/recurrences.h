// Recognises the totals that a loop may compute in any order.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {

/// A sum, a product, an extreme or a combination of bits, of which the loop uses no partial value.
/// One of floating-point numbers needs the program's permission: `-fassociative-math`, or
/// normalise/nested_reductions.h.
class Recurrence {
public:
  /// A partial total may overflow where the whole does not, so this drops the flags that deny it.
  /// It may also rewrite the pick of an extreme.
  static std::optional<Recurrence> of(llvm::PHINode &phi, const llvm::Loop &loop);

  /// Returns what a part of the total starts from, unless it is the part that has `start`.
  [[nodiscard]] llvm::Value *neutral(llvm::Value *start) const;
  llvm::Value *combine(llvm::IRBuilderBase &builder, llvm::Value *first, llvm::Value *second) const;

  /// Only one of these is set. With a predicate, a value replaces the total if it holds for the
  /// two, in that order.
  struct Operation {
    unsigned opcode = 0;
    llvm::Intrinsic::ID intrinsic = llvm::Intrinsic::not_intrinsic;
    llvm::CmpInst::Predicate predicate = llvm::CmpInst::FCMP_FALSE;

    bool operator==(const Operation &) const = default;
  };

  llvm::PHINode *phi;
  Operation operation;
};

} // namespace gpuc::codegen
