// Finds what the items of a tile have in common, for lockstep.h.
#pragma once

#include "codegen/ir/optimiser.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/SetVector.h>

namespace gpuc::codegen {

class Divergence {
public:
  /// A bit for each dimension.
  using Dimensions = unsigned;

  /// The blocks between a branch on which items may disagree and the place where they meet again.
  struct Detour {
    llvm::BasicBlock *end = nullptr;
    llvm::SmallSetVector<llvm::BasicBlock *, 8> blocks;
  };

  /// It puts the values that leave their blocks in variables. `item` takes its indices last.
  Divergence(llvm::Function &item, llvm::ArrayRef<unsigned> extents, Optimiser &optimiser);

  /// The dimensions along which a value, or what a variable holds, may differ.
  [[nodiscard]] Dimensions of(const llvm::Value *value) const { return varies.lookup(value); }
  /// Null if all items leave the block in the same way.
  [[nodiscard]] const Detour *detourAfter(const llvm::BasicBlock *block) const;
  /// Whether every way from the block ends the thread.
  [[nodiscard]] bool isDeadEnd(const llvm::BasicBlock *block) const {
    return !numbers.contains(block);
  }

  /// Whether most loads are outside the detours, and all loops.
  [[nodiscard]] bool isMostlyShared() const;
  /// Whether two copies of one item, in lockstep, do what one does.
  [[nodiscard]] bool toleratesRepeats() const;

private:
  void classifyAccesses();
  void findPostDominators();
  void addDetour(llvm::BasicBlock &start);
  bool visit(llvm::Instruction &instruction);

  llvm::Function &function;
  Dimensions all = 0;
  llvm::DenseMap<const llvm::Value *, Dimensions> varies;
  llvm::DenseMap<const llvm::BasicBlock *, Detour> detours;
  llvm::SmallPtrSet<const llvm::BasicBlock *, 16> inDetours;
  llvm::SmallPtrSet<const llvm::Value *, 16> variables;

  /// The blocks that can reach the return, and for each the set of those that it must pass.
  llvm::DenseMap<const llvm::BasicBlock *, unsigned> numbers;
  std::vector<llvm::BasicBlock *> living;
  std::vector<llvm::BitVector> postDominators;

  /// Of memory other than locals. `updates` may both read and write it.
  std::vector<const llvm::Instruction *> reads, readsOfWritten, stores, updates;
};

} // namespace gpuc::codegen
