#include "codegen/markers.h"

#include "codegen/kernel_ir.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

Marker markerNamed(StringRef symbol) {
  if (!symbol.consume_front("_ZN4gpuc6detail"))
    return Marker::None;
  return StringSwitch<Marker>(symbol)
      .StartsWith("11mark_listedE", Marker::Listed)
      .StartsWith("9mark_partE", Marker::Part)
      .StartsWith("12mark_vouchedE", Marker::Vouch)
      .Default(Marker::None);
}

} // namespace

Marker markerOf(const Value &value) {
  const auto *call = dyn_cast<CallBase>(&value);
  return call ? markerNamed(calleeName(*call)) : Marker::None;
}

void keepMarkers(Module &module) {
  for (Function &function : module) {
    if (function.getName() == "_ZN4gpuc6detail16mark_kernel_onlyEv") {
      function.dropAllReferences();
      ReturnInst::Create(module.getContext(),
                         BasicBlock::Create(module.getContext(), "", &function));
    }
    const Marker marker = markerNamed(function.getName());
    if (marker == Marker::None)
      continue;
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
    if (marker != Marker::None)
      instruction->eraseFromParent();
  }
}

} // namespace gpuc::codegen
