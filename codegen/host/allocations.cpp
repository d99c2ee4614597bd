#include "codegen/host/allocations.h"

#include "abi/names.h"
#include "codegen/host/records.h"
#include "codegen/ir/calls.h"
#include "codegen/ir/references.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr StringLiteral startFunction = "__gpuc_record_allocations";
constexpr StringLiteral addFunction = "__gpuc_add_local";

/// Closures, containers, sizes and pointers are captured by reference at nearly every launch, and a
/// kernel hardly ever indexes a pointer to one.
bool mayBeIndexed(const AllocaInst &local) {
  const Type *type = local.getAllocatedType();
  if (local.isArrayAllocation() || type->isArrayTy() || type->isFloatingPointTy())
    return true;
  const auto *record = dyn_cast<StructType>(type);
  const StringRef name = record && record->hasName() ? record->getName().split('.').second : "";
  return record && !name.starts_with("anon") && !name.starts_with("gpuc::") &&
         (!name.starts_with("std::") || name.starts_with("std::array"));
}

SetVector<Function *> leadingToLaunches(Module &host) {
  SetVector<Function *> functions;
  for (Function &function : host)
    if (function.getName().starts_with(abi::names::launch))
      functions.insert(&function);
  addUsers(functions);
  return functions;
}

Value *returnSlot(IRBuilderBase &builder) {
  return builder.CreateIntrinsic(builder.getPtrTy(), Intrinsic::addressofreturnaddress, {});
}

void announce(AllocaInst &local) {
  // Locals whose lives do not overlap could otherwise share their place.
  for (User *user : make_early_inc_range(local.users()))
    if (auto *marker = dyn_cast<LifetimeIntrinsic>(user))
      marker->eraseFromParent();
  IRBuilder<> builder(local.getNextNode());
  while (isa<AllocaInst>(*builder.GetInsertPoint()))
    builder.SetInsertPoint(builder.GetInsertPoint()->getNextNode());
  Value *bytes = builder.CreateMul(
      builder.CreateZExt(local.getArraySize(), builder.getInt64Ty()),
      builder.getInt64(local.getDataLayout().getTypeAllocSize(local.getAllocatedType())));
  callByName(builder, addFunction, builder.getVoidTy(), {&local, bytes, returnSlot(builder)})
      ->setDoesNotThrow();
  // With a gap behind it, its end is not the start of another. A sanitizer leaves its own gaps.
  if (!local.isArrayAllocation() &&
      !local.getFunction()->hasFnAttribute(Attribute::SanitizeAddress))
    local.setAllocatedType(StructType::get(local.getAllocatedType(), builder.getInt8Ty()));
}

} // namespace

void recordAllocations(Module &host) {
  appendToGlobalCtors(host, callerOf(host, startFunction, {}), registrationPriority);
}

void nameConstants(Module &host) {
  DenseSet<const Constant *> ofVariables;
  for (const GlobalVariable &global : host.globals())
    if (global.isConstant() && global.hasInternalLinkage())
      ofVariables.insert(global.getInitializer());
  for (GlobalVariable &global : host.globals()) {
    if (!global.isConstant() || !global.hasPrivateLinkage() || !global.hasName() ||
        global.hasSection())
      continue;
    // String literals are many, and the linker lets them overlap.
    const auto *array = dyn_cast<ConstantDataArray>(global.getInitializer());
    if (!array || !array->isCString() || ofVariables.contains(array))
      global.setLinkage(GlobalValue::InternalLinkage);
  }
}

void announceLocals(Module &host) {
  // The pipeline of -ffat-lto-objects ends twice.
  if (!host.getFunction(startFunction) || host.getFunction(addFunction))
    return;
  for (Function *function : leadingToLaunches(host)) {
    SmallVector<AllocaInst *> locals;
    for (Instruction &instruction : instructions(*function))
      if (auto *local = dyn_cast<AllocaInst>(&instruction);
          local && mayBeIndexed(*local) && PointerMayBeCaptured(local, false))
        locals.push_back(local);
    if (locals.empty() || function->isPresplitCoroutine())
      continue;
    for (AllocaInst *local : locals)
      announce(*local);
    for (BasicBlock &block : *function) {
      if (!isa<ReturnInst, ResumeInst>(block.getTerminator()) || block.getTerminatingMustTailCall())
        continue;
      IRBuilder<> builder(block.getTerminator());
      callByName(builder, "__gpuc_remove_locals", builder.getVoidTy(), returnSlot(builder))
          ->setDoesNotThrow();
    }
  }
}

} // namespace gpuc::codegen
