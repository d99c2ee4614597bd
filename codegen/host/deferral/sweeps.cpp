#include "codegen/host/deferral/sweeps.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

bool isFresh(const Value *pointer, const Loop *step) {
  SmallVector<const Value *> objects;
  getUnderlyingObjects(pointer, objects);
  return all_of(objects, [&](const Value *object) {
    return isa<ConstantPointerNull>(object) ||
           (isNoAliasCall(object) && (!step || step->contains(cast<Instruction>(object))));
  });
}

bool isLongCopyOrFill(const Instruction &instruction) {
  constexpr std::uint64_t shortBytes = 1024;
  const auto *fill = dyn_cast<MemIntrinsic>(&instruction);
  const auto *length = fill ? dyn_cast<ConstantInt>(fill->getLength()) : nullptr;
  return fill && (!length || length->getValue().ugt(shortBytes));
}

/// A kernel's data holds no pointers.
bool mayUseElements(const Instruction &instruction) {
  return isa<LoadInst, StoreInst>(instruction) ? !getLoadStoreType(&instruction)->isPointerTy()
                                               : isa<IntrinsicInst>(instruction);
}

} // namespace

bool isHousekeeping(StringRef function) {
  return any_of(std::array{"_M_realloc_", "basic_string", "to_string", "__to_chars"},
                [&](StringRef part) { return function.contains(part); });
}

bool maySweep(const Instruction &instruction, const Effect &effect, const Loop *hostLoop,
              const Loop *step) {
  const bool sweeps = any_of(effect.accesses, [&](const Access &access) {
    const bool moves =
        hostLoop && mayUseElements(instruction) && !hostLoop->isLoopInvariant(access.pointer);
    return (moves || isLongCopyOrFill(instruction)) &&
           (access.pointer->getType()->isVectorTy() || !isFresh(access.pointer, step));
  });
  if (!sweeps)
    return false;
  for (const DILocation *place = instruction.getDebugLoc(); place; place = place->getInlinedAt())
    if (isHousekeeping(place->getScope()->getSubprogram()->getName()))
      return false;
  return true;
}

} // namespace gpuc::codegen::deferral
