// A kernel is compiled with its file's definition of a weak function or constant, so the host must
// not get another.
#pragma once

#include "abi/signature.h"

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

struct WeakUse {
  std::string symbol;
  abi::Location kernel;
  /// This is a hash of the definition, by which files tell that they have the same one.
  std::uint64_t definition = 0;
};

std::vector<WeakUse> findWeakUses(const llvm::Module &kernels, const abi::Signatures &signatures);
std::vector<abi::Diagnostic> warnOf(llvm::ArrayRef<WeakUse> uses);

/// Makes a second definition an error. The static linker finds a duplicate symbol, and a check at
/// the start of the program finds one that the dynamic linker has chosen.
void pinWeakDefinitions(llvm::Module &host, llvm::ArrayRef<WeakUse> uses);

} // namespace gpuc::codegen
