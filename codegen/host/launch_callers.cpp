#include "codegen/host/launch_callers.h"

#include "abi/names.h"
#include "codegen/ir/references.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

bool isCall(const Use &use) {
  const auto *call = dyn_cast<CallBase>(use.getUser());
  return call && call->isCallee(&use);
}

bool isShared(const Function &function) {
  return function.hasLinkOnceODRLinkage() || function.hasWeakODRLinkage();
}

/// Null unless the inliner would in the end put `layer` into it.
Function *onlyCallerOf(Function &layer) {
  auto *call = layer.hasOneUse() ? dyn_cast<CallBase>(layer.user_back()) : nullptr;
  if (!call || call->getCalledFunction() != &layer || call->isNoInline() ||
      !layer.hasLocalLinkage() || !layer.getName().starts_with(abi::names::mangledLibrary))
    return nullptr;
  Function *caller = call->getFunction();
  for (const char *name : {"target-cpu", "target-features"})
    if (caller->getFnAttribute(name) != layer.getFnAttribute(name))
      return nullptr;
  return !caller->hasOptNone() && AttributeFuncs::areInlineCompatible(*caller, layer) ? caller
                                                                                      : nullptr;
}

} // namespace

void keepOwnLaunches(ArrayRef<Function *> launches) {
  SetVector<Function *> callers(launches.begin(), launches.end());
  addUsers(callers, [](const Use &use) {
    const auto &callee = *cast<Function>(use);
    return isCall(use) && (callee.hasLocalLinkage() || isShared(callee));
  });

  // The original stays for its address, which must be the same in all files.
  for (Function *function : callers) {
    if (!isShared(*function) || none_of(function->uses(), isCall))
      continue;
    ValueToValueMapTy copies;
    Function *own = CloneFunction(function, copies);
    own->setName(function->getName() + ".own");
    own->setLinkage(GlobalValue::InternalLinkage);
    own->setComdat(nullptr);
    function->replaceUsesWithIf(own, isCall);
  }
}

void inlineLayersEarly(Function &function) {
  SmallPtrSet<Function *, 8> seen;
  for (Function *layer = &function; seen.insert(layer).second;) {
    Function *caller = onlyCallerOf(*layer);
    if (!caller)
      return;
    std::exchange(layer, caller)->addFnAttr(Attribute::AlwaysInline);
  }
}

} // namespace gpuc::codegen
