// Gives a team its memory and, on a GPU, its threads.
#pragma once

#include "codegen/safety_options.h"
#include "codegen/teams/barriers.h"

#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {

class TeamLowering {
public:
  /// Lays out the scratch of fixed size. Too much of it adds an error.
  TeamLowering(KernelIr &lowered, Slots &parameters, const Footprint &footprint);

  /// On a GPU, turns each phase's loops into one pass, with the barriers between them. It comes
  /// before the checks get their branches.
  void spreadOverThreads();

  /// After the failures have become calls of the device library.
  void finish(abi::Descriptor &descriptor, SafetyOptions safety);

private:
  std::uint64_t reserve(std::uint64_t bytes, std::uint64_t alignment);
  llvm::Value *sharedAt(llvm::Value *offset, llvm::Instruction *before);
  void addBarrier(llvm::Instruction *before, llvm::Value *isNeeded);
  void giveToOneThread(llvm::Instruction &single, llvm::Value *thread);
  void unrollTileLoops();
  void placeScratch(SafetyOptions safety);
  void endTogether(const abi::Descriptor &descriptor);

  KernelIr &kernel;
  Slots &slots;
  bool isGpu;
  BarrierPlan plan;
  /// For each scratch of fixed size.
  std::vector<std::uint64_t> offsets;
  std::uint64_t fixedBytes = 0;
  std::vector<llvm::CallInst *> barriers;
};

/// A place in a GPU block's scratch, which is all one piece, whose size the launch gives.
llvm::Value *blockScratch(llvm::IRBuilderBase &builder, llvm::Value *offset);

/// Tells a GPU's back end the size of the block.
void describeBlock(const KernelIr &kernel, llvm::Function &entry);

/// The size in bytes of the scratch with this number, which the launch decides.
llvm::Value *loadScratchBytes(llvm::Function &root, Slots &slots, std::uint32_t number);

} // namespace gpuc::codegen
