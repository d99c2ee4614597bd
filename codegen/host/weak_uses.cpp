#include "codegen/host/weak_uses.h"

#include "codegen/ir/calls.h"
#include "codegen/ir/kernel_ir.h"
#include "codegen/ir/references.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/StructuralHash.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

std::uint64_t hashOf(const GlobalValue &value) {
  if (const auto *function = dyn_cast<Function>(&value))
    return StructuralHash(*function, /*DetailedHash=*/true);
  const auto *variable = dyn_cast<GlobalVariable>(&value);
  return variable ? StructuralHash(*variable) : 0;
}

void checkAtStart(Module &host, GlobalObject &definition, const WeakUse &use) {
  LLVMContext &context = host.getContext();
  Function *check = Function::Create(FunctionType::get(Type::getVoidTy(context), false),
                                     GlobalValue::InternalLinkage, "gpuc.check_weak", host);
  IRBuilder<> builder(BasicBlock::Create(context, "", check));
  builder.SetInsertPoint(builder.CreateRetVoid());
  // The optimiser knows nothing of interposition, and would fold the comparison.
  Value *slot = builder.CreateAlloca(builder.getPtrTy());
  builder.CreateStore(&definition, slot, /*isVolatile=*/true);
  Value *chosen = builder.CreateLoad(builder.getPtrTy(), slot, /*isVolatile=*/true);
  GlobalAlias *own =
      GlobalAlias::create(GlobalValue::ExternalLinkage, use.symbol + ".gpuc", &definition);
  own->setVisibility(GlobalValue::HiddenVisibility);
  builder.SetInsertPoint(
      SplitBlockAndInsertIfThen(builder.CreateICmpNE(chosen, own), builder.GetInsertPoint(), true));
  const std::string message = "gpuc: the kernel at " + use.kernel.fileAndLine() +
                              " is compiled with its file's weak '" + demangle(use.symbol) +
                              "', and the program has another; pass the behaviour as a template "
                              "parameter\n";
  callByName(
      builder, "write", builder.getInt64Ty(),
      {builder.getInt32(2), builder.CreateGlobalString(message), builder.getInt64(message.size())});
  callByName(builder, "_exit", builder.getVoidTy(), builder.getInt32(1));
  appendToGlobalCtors(host, check, 65535);
}

} // namespace

std::vector<WeakUse> findWeakUses(const Module &kernels, const abi::Signatures &signatures) {
  std::vector<WeakUse> uses;
  if (none_of(kernels.global_values(), std::mem_fn(&GlobalValue::hasWeakAnyLinkage)))
    return uses;
  Reached reached;
  for (const abi::Kernel &kernel : signatures.kernels) {
    const std::size_t known = reached.size();
    if (!isOffered(kernels, kernel))
      reach(kernels, kernel, reached);
    for (const Constant *constant : drop_begin(reached, known))
      if (const auto *value = dyn_cast<GlobalValue>(constant); value && value->hasWeakAnyLinkage())
        uses.push_back({value->getName().str(), kernel.location, hashOf(*value)});
  }
  return uses;
}

std::vector<abi::Diagnostic> warnOf(ArrayRef<WeakUse> uses) {
  std::vector<abi::Diagnostic> warnings;
  for (const WeakUse &use : uses)
    warnings.push_back({use.kernel,
                        "this kernel keeps this file's '" + demangle(use.symbol) +
                            "', which is weak, so the link refuses another definition; make it "
                            "inline, or mark an ordinary declaration [[gpuc::device]]",
                        {}});
  return warnings;
}

void pinWeakDefinitions(Module &host, ArrayRef<WeakUse> uses) {
  for (const WeakUse &use : uses) {
    auto *definition = dyn_cast_or_null<GlobalObject>(host.getNamedValue(use.symbol));
    if (!definition || !definition->hasWeakAnyLinkage())
      continue;
    // Files that have the same definition, from one header, keep one of them.
    definition->setLinkage(GlobalValue::ExternalLinkage);
    definition->setComdat(host.getOrInsertComdat(use.symbol + "." + utohexstr(use.definition)));
    if (!definition->isDSOLocal() && isa<Function>(definition))
      checkAtStart(host, *definition, use);
  }
}

} // namespace gpuc::codegen
