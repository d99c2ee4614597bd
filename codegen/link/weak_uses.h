// A kernel is compiled with its file's definition of a weak symbol, which a link may replace.
#pragma once

#include "abi/signature.h"

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// A warning for each weak definition that a kernel in `signatures` has been compiled with.
std::vector<abi::Diagnostic> findWeakUses(const llvm::Module &module,
                                          const abi::Signatures &signatures);

} // namespace gpuc::codegen
