// Runs ahead of the program from a launch along one path, to tell whether the program will leave
// it.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Instructions.h>

namespace gpuc::codegen::deferral {

class Lookahead {
public:
  void enter(llvm::BasicBlock &block, const llvm::BasicBlock &from);
  /// Copies the instruction if it can be computed in advance and without effects.
  void pass(llvm::Instruction &instruction);
  /// The path is left if `condition` is `leavesIf`. Fails if that is not known in advance.
  bool addWayOut(llvm::Value *condition, bool leavesIf);

  /// The instructions that compute the answer, which are in no block yet. The last is an `i1` that
  /// is true if a way out is taken. None if there is no way out.
  llvm::SmallVector<llvm::Instruction *> finish();
  /// Instead of `finish`.
  void abandon();

private:
  [[nodiscard]] llvm::Value *valueOf(llvm::Value *value) const;
  [[nodiscard]] bool isUnchanged(const llvm::LoadInst &load) const;
  void noteWrite(const llvm::Value *pointer);
  llvm::Instruction *add(llvm::Instruction *instruction) { return made.emplace_back(instruction); }

  /// Null for a value that is not known in advance.
  llvm::DenseMap<llvm::Value *, llvm::Value *> early;
  llvm::SmallVector<llvm::Instruction *> made;
  llvm::SmallPtrSet<const llvm::Value *, 8> written;
  bool isAllWritten = false;
  llvm::Instruction *answer = nullptr;
};

} // namespace gpuc::codegen::deferral
