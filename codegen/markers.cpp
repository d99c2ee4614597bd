#include "codegen/markers.h"

#include "codegen/kernel_ir.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

Marker markerNamed(StringRef symbol) {
  if (symbol.starts_with("__gpuc_lane_"))
    return Marker::Lane;
  if (!symbol.consume_front("_ZN4gpuc6detail"))
    return Marker::None;
  return StringSwitch<Marker>(symbol)
      .StartsWith("11mark_listedE", Marker::Listed)
      .StartsWith("9mark_partE", Marker::Part)
      .StartsWith("12mark_vouchedE", Marker::Vouch)
      .StartsWith("5trustE", Marker::Trust)
      .StartsWith("16mark_overwrittenE", Marker::Overwritten)
      .StartsWith("9mark_teamE", Marker::Team)
      .StartsWith("10mark_phaseE", Marker::Phase)
      .StartsWith("9mark_itemE", Marker::Item)
      .StartsWith("12mark_scratchE", Marker::Scratch)
      .StartsWith("13mark_per_itemE", Marker::PerItem)
      .StartsWith("8mark_ownE", Marker::Own)
      .Default(Marker::None);
}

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

Marker markerOf(const Value &value) {
  const auto *call = dyn_cast<CallBase>(&value);
  return call ? markerNamed(calleeName(*call)) : Marker::None;
}

StringRef sourceName(const Value &value) { return value.getName().split('.').first; }

void keepMarkers(Module &module) {
  for (Function &function : module) {
    if (function.getName() == "_ZN4gpuc6detail16mark_kernel_onlyEv") {
      function.dropAllReferences();
      ReturnInst::Create(module.getContext(),
                         BasicBlock::Create(module.getContext(), "", &function));
    }
    if (function.getName() == "_ZN4gpuc6detail13mark_variableEv")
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
