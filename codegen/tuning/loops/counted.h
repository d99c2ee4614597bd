// What the variants that share an item's loops among threads need to know of those loops.
#pragma once

#include "codegen/ir/loops.h"
#include "codegen/ir/optimiser.h"

#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace gpuc::codegen {

/// Returns a copy of a bare item in which ScalarEvolution can count the most loops.
llvm::Function &copyForCounting(llvm::Function &item, Optimiser &optimiser);

/// Returns the headers of the innermost loops, in the order in which they run.
llvm::SmallVector<llvm::BasicBlock *> innermostHeaders(llvm::Function &function);

/// A loop that has one way out, at its end, and whose length is known before it starts. It analyses
/// the function anew, and serves until the function's blocks change.
class CountedLoop {
public:
  explicit CountedLoop(llvm::BasicBlock &header);

  /// A number or a pointer that moves by the same amount in each round.
  struct Induction {
    llvm::PHINode *phi;
    llvm::Value *step;

    /// Returns `from`, moved by so many steps.
    llvm::Value *moved(llvm::IRBuilderBase &builder, llvm::Value *from, llvm::Value *steps) const;
  };

  /// Returns null unless the value is such a line, whose start and step `expand` accepts.
  const llvm::SCEVAddRecExpr *lineOf(llvm::Value *value);
  /// Computes a value in the preheader.
  llvm::Value *expand(const llvm::SCEV *value);
  /// Computes before the loop whichever of its results have a formula, and returns the others.
  llvm::SmallVector<llvm::PHINode *> foretellResults();

  Loops loops;
  llvm::Loop &loop;
  /// This is a positive number of 64 bits. If it is null, the loop is not of this kind, and nothing
  /// else here may be used.
  llvm::Value *rounds = nullptr;
  /// These two divide the header's phis between them.
  llvm::SmallVector<Induction> inductions;
  llvm::SmallVector<llvm::PHINode *> carried;

private:
  [[nodiscard]] bool canExpand(const llvm::SCEV *value) const;

  llvm::SCEVExpander expander;
};

/// Returns true if all that the pointer may lead to is the item's own variables.
bool isLocal(const llvm::Value *pointer);
/// Returns true if one of the instruction's operands may lead into the same memory as `pointer`.
bool mayPointInto(const llvm::Instruction &instruction, const llvm::Value *pointer);

/// Returns true if the instruction may write more than the item's own variables. A failure does not
/// count, and the math library keeps no state.
bool writesOutside(const llvm::Instruction &instruction);

} // namespace gpuc::codegen
