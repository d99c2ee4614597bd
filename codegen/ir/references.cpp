#include "codegen/ir/references.h"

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

void addUsers(SetVector<Function *> &functions, function_ref<bool(const Use &)> leadsOn) {
  for (std::size_t k = 0; k < functions.size(); ++k)
    for (const Use &use : functions[k]->uses())
      if (auto *user = dyn_cast<Instruction>(use.getUser()); user && (!leadsOn || leadsOn(use)))
        functions.insert(user->getFunction());
}

} // namespace gpuc::codegen
