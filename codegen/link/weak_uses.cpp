#include "codegen/link/weak_uses.h"

#include "codegen/link/references.h"

#include <llvm/Demangle/Demangle.h>

namespace gpuc::codegen {

using namespace llvm;

std::vector<abi::Diagnostic> findWeakUses(const Module &module, const abi::Signatures &signatures) {
  std::vector<abi::Diagnostic> uses;
  if (none_of(module.global_values(), std::mem_fn(&GlobalValue::hasWeakAnyLinkage)))
    return uses;
  for (const abi::Kernel &kernel : signatures.kernels) {
    Reached reached;
    reach(module, kernel, reached);
    for (const Constant *constant : reached)
      if (const auto *value = dyn_cast<GlobalValue>(constant); value && value->hasWeakAnyLinkage())
        uses.push_back({kernel.location,
                        "this kernel keeps this file's '" + demangle(value->getName()) +
                            "', which is weak, even if the link gives the host another; make it "
                            "inline, or mark an ordinary declaration [[gpuc::device]]",
                        {}});
  }
  return uses;
}

} // namespace gpuc::codegen
