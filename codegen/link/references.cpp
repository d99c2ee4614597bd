#include "codegen/link/references.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>

namespace gpuc::codegen {

using namespace llvm;

void reach(const Constant *start, Reached &reached) {
  const auto add = [&](const Value *value) {
    if (const auto *constant = dyn_cast_or_null<Constant>(value);
        constant && !isa<ConstantData>(constant))
      reached.insert(constant);
  };
  std::size_t next = reached.size();
  for (add(start); next < reached.size(); ++next) {
    const Constant *constant = reached[next];
    for_each(constant->operand_values(), add);
    if (const auto *function = dyn_cast<Function>(constant))
      for (const Instruction &instruction : instructions(*function))
        for_each(instruction.operand_values(), add);
  }
}

void reach(const Module &module, const abi::Kernel &kernel, Reached &reached) {
  for (const std::string *name : {&kernel.item, &kernel.combine, &kernel.initial})
    reach(module.getFunction(*name), reached);
}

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
