// Keeps the compile time of a large kernel in step with its size.
//
// Some of LLVM's passes compare each instruction of a function or a loop with many others. They are
// left out beyond a size that only generated code reaches. The small loops within such code are
// still unrolled, and on NVIDIA's cards ptxas does the same work again.
#pragma once

#include <llvm/ADT/Any.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>

namespace gpuc::codegen {

bool isLarge(const llvm::Function &function);

/// Makes a part of a large function count as large itself.
void markLarge(llvm::Function &function);

/// Cuts the long blocks of large functions, since inlining and the back ends search within a block.
/// Returns those functions.
llvm::SmallVector<llvm::Function *> cutLongBlocks(llvm::Module &module);

/// Returns whether the optimiser must leave a pass out for a function or a loop.
bool isTooLargeFor(llvm::StringRef pass, const llvm::Any &unit);

/// Does the same in a back end.
class BackEndGate : public llvm::OptPassGate {
public:
  /// The gate must then live as long as the function's context is in use.
  void spareIfLarge(llvm::Function &function);

  [[nodiscard]] bool isEnabled() const override { return true; }
  [[nodiscard]] bool shouldRunPass(llvm::StringRef pass, llvm::StringRef unit) const override;

private:
  /// Each is the name of a pass, and LLVM's description of a function.
  llvm::StringSet<> spared;
};

} // namespace gpuc::codegen
