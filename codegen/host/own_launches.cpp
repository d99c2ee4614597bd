#include "codegen/host/own_launches.h"

#include <llvm/ADT/SetVector.h>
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

} // namespace

void keepOwnLaunches(ArrayRef<Function *> launches) {
  SetVector<Function *> callers(launches.begin(), launches.end());
  for (std::size_t k = 0; k < callers.size(); ++k)
    if (callers[k]->hasLocalLinkage() || isShared(*callers[k]))
      for (const Use &use : callers[k]->uses())
        if (isCall(use))
          callers.insert(cast<CallBase>(use.getUser())->getFunction());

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

} // namespace gpuc::codegen
