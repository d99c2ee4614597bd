// LLVM's analyses of one function's loops, outside a pass manager.
#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

namespace gpuc::codegen {

struct Loops {
  /// Gives each loop a preheader, one latch, and exits of its own.
  explicit Loops(llvm::Function &function)
      : dominators(function), info(dominators), assumptions(function),
        evolution(function, library, assumptions, dominators, info) {
    for (llvm::Loop *loop : llvm::to_vector(info))
      simplifyLoop(loop, &dominators, &info, &evolution, &assumptions, nullptr, false);
  }

  llvm::TargetLibraryInfoImpl noLibrary{llvm::Triple()};
  llvm::TargetLibraryInfo library{noLibrary};
  llvm::DominatorTree dominators;
  llvm::LoopInfo info;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
};

} // namespace gpuc::codegen
