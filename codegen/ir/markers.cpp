#include "codegen/ir/markers.h"

#include "abi/names.h"
#include "codegen/ir/kernel_ir.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

Marker markerNamed(StringRef symbol) {
  if (symbol.starts_with(abi::names::lanePrefix))
    return Marker::Lane;
  const StringRef name = nameInDetail(symbol);
  return name.empty()
             ? Marker::None
             : static_cast<Marker>(find(abi::names::markers, name) - abi::names::markers.begin());
}
static_assert(static_cast<std::size_t>(Marker::None) == abi::names::markers.size());

/// Each call is an argument of a constructor, and Clang has named the object after its variable.
void nameVariables(Function &marker) {
  for (User *user : make_early_inc_range(marker.users())) {
    auto *call = cast<CallInst>(user);
    const auto *constructor = call->hasOneUse() ? dyn_cast<CallBase>(call->user_back()) : nullptr;
    const StringRef name = constructor ? sourceName(*constructor->getArgOperand(0)) : "";
    if (name.empty())
      continue;
    call->replaceAllUsesWith(IRBuilder<>(call).CreateGlobalString(name));
    call->eraseFromParent();
  }
}

} // namespace

StringRef nameInDetail(StringRef symbol, StringRef following) {
  unsigned length = 0;
  const bool isNested = symbol.consume_front(abi::names::mangledDetail) &&
                        !symbol.consumeInteger(10, length) &&
                        symbol.substr(length).starts_with(following);
  return isNested ? symbol.take_front(length) : "";
}

bool isLibrarysOwn(const Function &function) {
  // A lambda's name starts with one more Z for each function around it.
  const StringRef name = function.getName().drop_front().ltrim('Z');
  return name.starts_with(StringRef(abi::names::mangledDetail).drop_front(2)) ||
         name.starts_with(StringRef(abi::names::mangledConstDetail).drop_front(2));
}

Marker markerOf(const Value &value) {
  const auto *call = dyn_cast<CallBase>(&value);
  return call ? markerNamed(calleeName(*call)) : Marker::None;
}

StringRef sourceName(const Value &value) { return value.getName().split('.').first; }

void keepMarkers(Module &module) {
  for (Function &function : module) {
    if (nameInDetail(function.getName()) == abi::names::markKernelOnly) {
      function.dropAllReferences();
      ReturnInst::Create(module.getContext(),
                         BasicBlock::Create(module.getContext(), "", &function));
    }
    if (nameInDetail(function.getName()) == abi::names::markVariable)
      nameVariables(function);
    const Marker marker = markerNamed(function.getName());
    if (marker == Marker::None || marker == Marker::Lane)
      continue;
    // One declaration is one piece of memory.
    if (marker == Marker::Scratch || marker == Marker::PerItem)
      function.setCannotDuplicate();
    function.deleteBody();
    function.setComdat(nullptr);
    function.setWillReturn();
    function.setMemoryEffects(marker == Marker::Listed ? MemoryEffects::none()
                                                       : MemoryEffects::inaccessibleMemOnly());
    for (User *user : function.users())
      if (auto *call = dyn_cast<CallBase>(user))
        call->setCannotMerge();
  }
}

void dropMarkers(const KernelIr &kernel) {
  for (Instruction *instruction : kernel.instructions()) {
    const Marker marker = markerOf(*instruction);
    if (marker == Marker::Listed)
      instruction->replaceAllUsesWith(instruction->getOperand(0));
    if (!is_contained({Marker::None, Marker::Scratch, Marker::Lane}, marker))
      instruction->eraseFromParent();
  }
}

} // namespace gpuc::codegen
