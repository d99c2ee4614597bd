// A backward slice of a function: the instructions that some chosen ones depend on, through values,
// branches and memory.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Instructions.h>

namespace gpuc::codegen {

class Slice {
public:
  /// It gets each instruction that joins the slice, and adds the writes that this may read. It
  /// returns false if the slice must not have the instruction.
  using Admit =
      llvm::function_ref<bool(llvm::Instruction &, llvm::SmallVectorImpl<llvm::Instruction *> &)>;

  /// Every block must lead to a return.
  explicit Slice(llvm::Function &sliced);

  /// Adds the instructions with all that they depend on, or else nothing at all.
  bool add(llvm::ArrayRef<llvm::Instruction *> wanted, Admit admit);
  [[nodiscard]] bool contains(llvm::Value *value) const {
    return members.contains(llvm::dyn_cast_or_null<llvm::Instruction>(value));
  }
  /// They stand in the order in which they have joined.
  [[nodiscard]] llvm::ArrayRef<llvm::Instruction *> all() const { return members.getArrayRef(); }

  /// Deletes all other instructions, and the blocks that only they need.
  void cutOut();

private:
  void addControlOf(const llvm::BasicBlock *block);

  llvm::Function &function;
  llvm::PostDominatorTree tree;
  /// These branches decide whether a block runs.
  llvm::DenseMap<const llvm::BasicBlock *, llvm::SmallVector<llvm::Instruction *, 2>> deciders;
  llvm::SetVector<llvm::Instruction *> members;
};

} // namespace gpuc::codegen
