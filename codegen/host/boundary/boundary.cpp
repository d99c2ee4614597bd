#include "codegen/host/boundary/boundary.h"

#include "abi/names.h"
#include "codegen/host/boundary/host_module.h"
#include "codegen/host/boundary/returns.h"
#include "codegen/ir/calls.h"

#include <llvm/IR/InstIterator.h>

namespace gpuc::codegen::boundary {
namespace {

using namespace llvm;
using Kind = abi::CallSite::Kind;

/// Code without marks gets its data back from these entry points, and marked code need not.
void letDataStay(Module &module) {
  for (const auto &[name, staying] : {std::pair(abi::names::launch, "__gpuc_launch_staying"),
                                      {"__gpuc_release", "__gpuc_release_staying"},
                                      {"__gpuc_close_native", "__gpuc_release_staying"}})
    if (Function *entry = module.getFunction(name))
      for (User *user : make_early_inc_range(entry->users()))
        if (auto *call = dyn_cast<CallBase>(user); call && call->getCalledOperand() == entry)
          call->setCalledFunction(module.getOrInsertFunction(staying, entry->getFunctionType()));
}

using Tests = std::vector<std::pair<Instruction *, Crossing>>;

void addReturns(Tests &tests, Function &function, const Crossings &crossings, bool mayBeInlined) {
  if (function.getName() == "main") {
    for (BasicBlock &block : function)
      if (isa<ReturnInst>(block.getTerminator()) && !block.getTerminatingMustTailCall())
        tests.emplace_back(block.getTerminator(), Crossing{Kind::Exit});
    return;
  }
  for (Instruction *exit : findReturns(function, crossings, mayBeInlined)) {
    IRBuilder<> builder(exit);
    Value *slot =
        builder.CreateIntrinsic(builder.getPtrTy(), Intrinsic::addressofreturnaddress, {});
    Value *self = mayBeInlined ? cast<Value>(&function) : builder.getInt64(0);
    tests.emplace_back(exit, Crossing{Kind::Return, nullptr, {slot, self}});
  }
}

} // namespace

bool needsBoundaries(const Module &module) {
  const Triple &triple = module.getTargetTriple();
  return triple.getArch() == Triple::x86_64 && triple.isOSLinux() && !triple.isX32() &&
         module.getCodeModel() != CodeModel::Kernel &&
         !StringRef(module.getModuleInlineAsm()).contains(abi::hostModuleName) &&
         !all_of(module, std::mem_fn(&Function::isDeclarationForLinker));
}

void keepReleasesApart(Module &module) {
  for (Function &function : module)
    if (const StringRef name = function.getName();
        !function.isDeclaration() && !function.hasFnAttribute(Attribute::AlwaysInline) &&
        function.hasExternalLinkage() &&
        (name == "free" || name.starts_with("_ZdlPv") || name.starts_with("_ZdaPv")))
      function.addFnAttr(Attribute::NoInline);
}

void addBoundaries(Module &module, Options options) {
  if (options.letsDataStay)
    letDataStay(module);
  const Crossings crossings(module);
  HostModule host(module, options.mayBeInlined);
  // The tests call the gate and take functions' addresses, so all are found before any is made.
  Tests tests;
  for (Function &function : module) {
    if (function.isDeclarationForLinker() || function.hasFnAttribute(Attribute::Naked))
      continue;
    host.mark(function);
    if (function.hasFnAttribute(kernelAttribute))
      continue;
    const std::size_t earlier = tests.size();
    for (Instruction &instruction : instructions(function))
      for (Crossing &crossing : crossings.of(instruction))
        tests.emplace_back(&instruction, std::move(crossing));
    addReturns(tests, function, crossings, options.mayBeInlined);
    if (tests.size() != earlier)
      gatherVariables(function);
  }
  for (const auto &[before, crossing] : tests)
    host.test(crossing, *before);
}

} // namespace gpuc::codegen::boundary
