// Finds what the host may do after a launch that could still be taken back. See rollback.h.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/Instructions.h>

namespace gpuc::codegen::deferral {

inline constexpr std::uint64_t widestStore = 64;

struct UndoSpan {
  llvm::CallBase *launch = nullptr;
  /// In an order in which they can run. None runs twice.
  llvm::SmallVector<llvm::StoreInst *> stores = {};
  llvm::SmallVector<llvm::AllocaInst *> endedVariables = {};
  /// What the next turn of a loop computes anew, and the landing pad needs as it was.
  llvm::SmallVector<llvm::Instruction *> renewedValues = {};
  /// The touches and flushes that would end the process.
  llvm::SmallVector<llvm::CallInst *> copies = {};
  /// It ends before each of these.
  llvm::SmallVector<llvm::Instruction *> limits = {};
};

/// Those of the launches that have any copies. `harmless` are calls that need no taking back.
std::vector<UndoSpan> findUndoSpans(llvm::Function &function,
                                    llvm::ArrayRef<llvm::CallBase *> launches,
                                    const llvm::DenseSet<const llvm::Instruction *> &harmless);

} // namespace gpuc::codegen::deferral
