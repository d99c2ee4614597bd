// The shape of a kernel of `parallel_teams`. Any other kernel has an empty one, without phases or
// scratch, so that only the passes of codegen/teams/ need to tell the two kinds apart.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Instructions.h>

#include <deque>

namespace gpuc::codegen {

struct Team {
  /// A phase is a nest of loops over the team's items.
  struct Phase {
    /// This branch leads into the loops.
    llvm::BranchInst *start = nullptr;
    /// Each dimension has a counter, and a branch that repeats its loop.
    llvm::SmallVector<llvm::PHINode *, 3> members = {};
    llvm::SmallVector<llvm::BranchInst *, 3> repeats = {};
  };

  struct Scratch {
    /// This marker stands where the scratch is declared, and its first argument is the length.
    llvm::CallInst *declaration = nullptr;
    /// This copy of the marker, at the top of the kernel, stands for the address.
    llvm::CallInst *start = nullptr;
    std::string name;
    std::int64_t unit = 0;
    std::int64_t alignment = 0;
    /// The size is missing if the launch decides it.
    std::optional<std::int64_t> bytes;
    /// True if an element may be read before it is written.
    bool needsZeros = false;
  };

  llvm::SmallVector<unsigned, 3> extents;
  /// This is the product of the extents, or 0 if the kernel is not one of teams.
  unsigned items = 0;
  std::deque<Phase> phases;
  std::vector<Scratch> scratch;
  /// These locals hold the values of each `per_item`.
  llvm::SmallPtrSet<const llvm::Value *, 8> ownValues;
  /// This map is right only until a pass splits blocks.
  llvm::DenseMap<const llvm::BasicBlock *, const Phase *> phaseOfBlock;

  /// Returns null for an instruction between phases.
  [[nodiscard]] const Phase *phaseOf(const llvm::Instruction &instruction) const {
    return phaseOfBlock.lookup(instruction.getParent());
  }
  [[nodiscard]] bool isPhaseLoop(const llvm::BasicBlock *header) const {
    const Phase *phase = phaseOfBlock.lookup(header);
    return phase && llvm::any_of(phase->members, [&](const llvm::PHINode *member) {
             return member->getParent() == header;
           });
  }
};

} // namespace gpuc::codegen
