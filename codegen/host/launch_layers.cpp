#include "codegen/host/launch_layers.h"

#include "abi/names.h"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Instructions.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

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
