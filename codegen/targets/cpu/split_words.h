// x86-64 passes a small struct in 64-bit words. Once such calls are inlined, a loop still carries
// two 32-bit members in one word, packs and unpacks it at each step, and cannot be vectorised.
#pragma once

#include <llvm/IR/PassManager.h>

namespace gpuc::codegen {

/// Carries the halves apart. LLVM's own clean-up then removes the packing.
struct SplitWords : llvm::PassInfoMixin<SplitWords> {
  llvm::PreservedAnalyses run(llvm::Function &function, llvm::FunctionAnalysisManager &);
};

} // namespace gpuc::codegen
