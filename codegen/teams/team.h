// A kernel of `parallel_teams`.
//
// Every target analyses it in the form in which the CPU runs it: a team is one item of the space,
// and a phase is a loop over the team's items. That is also its meaning, so no clean-up can change
// what it does, and races between teams and all bounds need nothing new. Only after the verdict
// does a GPU turn each such loop into one pass by the block's threads, which all run the code
// between the phases too.
//
// Starting from the GPU's form was rejected: there, `count += 1` in a phase folds to 1.
#pragma once

#include "codegen/kernel_ir.h"

#include <llvm/ADT/SmallPtrSet.h>

#include <deque>

namespace gpuc::codegen {

struct Team {
  struct Phase {
    /// It leads into the loops.
    llvm::BranchInst *start = nullptr;
    /// For each dimension, the counter and the branch that repeats its loop.
    llvm::SmallVector<llvm::PHINode *, 3> members = {};
    llvm::SmallVector<llvm::BranchInst *, 3> repeats = {};
  };

  struct Scratch {
    /// The marker where it is declared, whose first argument is its length.
    llvm::CallInst *declaration = nullptr;
    /// A copy of that at the top of the kernel, which stands for its address.
    llvm::CallInst *start = nullptr;
    std::string name;
    std::int64_t unit = 0;
    std::int64_t alignment = 0;
    /// Unless the launch decides it.
    std::optional<std::int64_t> bytes;
    /// In the points-to analysis.
    std::uint32_t region = 0;
  };

  llvm::SmallVector<unsigned, 3> extents;
  unsigned items = 1;
  std::deque<Phase> phases;
  std::vector<Scratch> scratch;
  /// The storage of each `per_item`.
  llvm::SmallPtrSet<const llvm::Value *, 8> ownValues;
  /// It holds until blocks are split.
  llvm::DenseMap<const llvm::BasicBlock *, const Phase *> phaseOfBlock;

  /// Null between phases.
  [[nodiscard]] const Phase *phaseOf(const llvm::Instruction &instruction) const {
    return phaseOfBlock.lookup(instruction.getParent());
  }

  [[nodiscard]] bool isPhaseLoop(const llvm::BasicBlock *header) const {
    const Phase *phase = phaseOfBlock.lookup(header);
    return phase && llvm::any_of(phase->members, [&](const llvm::PHINode *member) {
             return member->getParent() == header;
           });
  }

  [[nodiscard]] std::uint32_t numberOfScratch(std::uint32_t region) const {
    return llvm::find_if(scratch, [&](const Scratch &each) { return each.region == region; }) -
           scratch.begin();
  }
};

/// Turns the markers of phases into loops. Nothing if the kernel is not one of teams.
std::optional<Team> findTeam(KernelIr &kernel);

/// Adds the error that a phase writes a variable of the team's.
void refuseTeamVariable(KernelIr &kernel, const llvm::Instruction &write,
                        const llvm::Value &variable);

} // namespace gpuc::codegen
