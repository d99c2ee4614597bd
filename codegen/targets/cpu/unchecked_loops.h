// Gives an innermost loop a twin without its checks, which the vectoriser can take.
//
// The launch cannot prove `a[j][i]`, since each row has its own length, so each item checks it.
// Along one row of the space, all those checks can be decided before the first item. The loop with
// the checks then runs only if one of them is going to fail, and reports that as before.
#pragma once

#include <llvm/IR/PassManager.h>

namespace gpuc::codegen {

struct AddUncheckedLoops : llvm::PassInfoMixin<AddUncheckedLoops> {
  static llvm::PreservedAnalyses run(llvm::Function &function,
                                     llvm::FunctionAnalysisManager &analyses);
};

} // namespace gpuc::codegen
