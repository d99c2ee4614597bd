#include "codegen/host/deferral/classify.h"

#include "abi/names.h"
#include "codegen/host/deferral/library_calls.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;
using Kind = Effect::Kind;

Effect barrier() {
  Effect effect;
  effect.kind = Kind::Barrier;
  return effect;
}

Effect known(std::initializer_list<Access> accesses) {
  Effect effect;
  effect.accesses = accesses;
  return effect;
}

Value *byteCount(const Instruction &user, std::uint64_t bytes) {
  return ConstantInt::get(Type::getInt64Ty(user.getContext()), bytes);
}

Value *sizeOf(const Instruction &user, Type *type) {
  return byteCount(user, user.getDataLayout().getTypeStoreSize(type).getFixedValue());
}

/// The end of a variable's life counts as a write, after which nothing is copied to its place.
void addEndOfLife(Effect &effect, Instruction &end, AllocaInst &variable) {
  if (const std::optional<TypeSize> size = variable.getAllocationSize(end.getDataLayout()))
    effect.accesses.push_back({Access::Kind::Write, &variable, byteCount(end, *size)});
  else
    effect = barrier();
}

Effect effectOfReturn(ReturnInst &exit) {
  Effect effect;
  Function &function = *exit.getFunction();
  if (!mayDeferFrame(function))
    return effect;
  for (Argument &argument : function.args())
    if (argument.hasByValAttr())
      effect.accesses.push_back(
          {Access::Kind::Write, &argument, sizeOf(exit, argument.getParamByValType())});
  for (BasicBlock &block : function) {
    for (Instruction &instruction : block) {
      auto *variable = dyn_cast<AllocaInst>(&instruction);
      if (variable && !variable->isStaticAlloca())
        return barrier();
      if (variable)
        addEndOfLife(effect, exit, *variable);
    }
  }
  return effect;
}

Effect effectOfIntrinsic(IntrinsicInst &call) {
  if (auto *fill = dyn_cast<MemIntrinsic>(&call)) {
    if (fill->isVolatile())
      return barrier();
    // A loop's small copies are cheaper as writes, which are announced together before it.
    constexpr std::uint64_t smallBytes = 1024;
    const auto *length = dyn_cast<ConstantInt>(fill->getLength());
    Access target{length && length->getValue().ule(smallBytes) ? Access::Kind::Write
                                                               : Access::Kind::Free,
                  fill->getRawDest(), fill->getLength()};
    if (auto *transfer = dyn_cast<MemTransferInst>(fill)) {
      target.source = transfer->getRawSource();
      return known({{Access::Kind::Read, target.source, fill->getLength()}, target});
    }
    if (isa<MemSetInst>(fill))
      return known({target});
  }
  const auto operand = [&](unsigned k) { return call.getArgOperand(k); };
  // Announcing the lanes that a mask leaves out does no harm.
  switch (call.getIntrinsicID()) {
  case Intrinsic::masked_load:
  case Intrinsic::masked_expandload:
    return known({{Access::Kind::Read, operand(0), sizeOf(call, call.getType())}});
  case Intrinsic::masked_gather:
    return known({{Access::Kind::Read, operand(0), sizeOf(call, call.getType()->getScalarType())}});
  case Intrinsic::masked_store:
  case Intrinsic::masked_compressstore:
    return known({{Access::Kind::Write, operand(1), sizeOf(call, operand(0)->getType())}});
  case Intrinsic::masked_scatter:
    return known(
        {{Access::Kind::Write, operand(1), sizeOf(call, operand(0)->getType()->getScalarType())}});
  case Intrinsic::lifetime_end: {
    Effect effect;
    auto *variable = dyn_cast<AllocaInst>(operand(0));
    if (variable && mayDeferFrame(*call.getFunction()))
      addEndOfLife(effect, call, *variable);
    return effect;
  }
  case Intrinsic::stackrestore:
    return mayDeferFrame(*call.getFunction()) ? barrier() : known({});
  case Intrinsic::lifetime_start:
  case Intrinsic::invariant_start:
  case Intrinsic::invariant_end:
  case Intrinsic::stacksave:
  case Intrinsic::prefetch:
    return known({});
  default:
    return call.onlyAccessesInaccessibleMemory() && call.doesNotThrow() && !call.doesNotReturn()
               ? known({})
               : barrier();
  }
}

Effect effectOfCall(CallBase &call) {
  if (auto *intrinsic = dyn_cast<IntrinsicInst>(&call))
    return effectOfIntrinsic(*intrinsic);
  if (const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand()))
    return isa<CallInst>(call) && !assembly->hasSideEffects() && call.doesNotAccessMemory()
               ? known({})
               : barrier();
  Function *callee = call.getCalledFunction();
  if (!callee || call.isMustTailCall() || call.hasFnAttr(Attribute::ReturnsTwice) ||
      isa<CallBrInst>(call) || call.hasOperandBundles())
    return barrier();

  Effect effect;
  if (callee->getName() == abi::names::launch) {
    effect.kind = Kind::Launch;
  } else if (const LibraryRule *rule = libraryRuleFor(call)) {
    effect = effectOfLibraryCall(call, *rule);
  } else if (callee->isDeclaration() || callee->isInterposable()) {
    return barrier();
  } else if (!call.doesNotAccessMemory() || !call.doesNotThrow() || call.doesNotReturn()) {
    effect.kind = Kind::Call;
    effect.callee = callee;
  }
  // It is the caller that reads these.
  for (unsigned k = 0; k < call.arg_size(); ++k)
    if (call.isByValArgument(k))
      effect.accesses.push_back(
          {Access::Kind::Read, call.getArgOperand(k), sizeOf(call, call.getParamByValType(k))});
  return effect;
}

/// The test of whether a local `static` is initialised hands nothing to another thread.
bool readsGuardVariable(const Instruction &instruction) {
  const auto *load = dyn_cast<LoadInst>(&instruction);
  return load && isa<GlobalVariable>(load->getPointerOperand()) &&
         load->getPointerOperand()->getName().starts_with("_ZGV");
}

Effect fullEffectOf(Instruction &instruction) {
  if (auto *call = dyn_cast<CallBase>(&instruction))
    return effectOfCall(*call);
  if (readsGuardVariable(instruction))
    return known({});
  // These may hand the data to another thread.
  if (instruction.isAtomic() || instruction.isVolatile())
    return barrier();
  if (auto *load = dyn_cast<LoadInst>(&instruction))
    return known({{Access::Kind::Read, load->getPointerOperand(), sizeOf(*load, load->getType())}});
  if (auto *store = dyn_cast<StoreInst>(&instruction))
    return known({{Access::Kind::Write, store->getPointerOperand(),
                   sizeOf(*store, store->getValueOperand()->getType())}});
  if (auto *exit = dyn_cast<ReturnInst>(&instruction))
    return effectOfReturn(*exit);
  // The edges of a computed goto cannot be split.
  if (isa<ResumeInst, IndirectBrInst>(instruction))
    return barrier();
  return instruction.mayReadOrWriteMemory() ? barrier() : known({});
}

bool isNeverStale(const Access &access, const Function &function) {
  if (access.pointer->getType()->isVectorTy())
    return false;
  SmallVector<const Value *> objects;
  getUnderlyingObjects(access.pointer, objects);
  return all_of(objects, [&](const Value *object) {
    if (const auto *global = dyn_cast<GlobalVariable>(object))
      return global->isConstant();
    const auto *argument = dyn_cast<Argument>(object);
    return (isa<AllocaInst>(object) || (argument && argument->hasByValAttr())) &&
           !mayDeferFrame(function);
  });
}

} // namespace

bool mayDeferFrame(const Function &function) {
  return function.hasFnAttribute(Attribute::SanitizeAddress) ||
         function.hasFnAttribute(Attribute::SafeStack) || function.hasFnAttribute("split-stack");
}

Effect effectOf(Instruction &instruction) {
  Effect effect = fullEffectOf(instruction);
  if (any_of(effect.accesses, [](const Access &access) {
        return access.pointer->getType()->getPointerAddressSpace() != 0;
      }))
    return barrier();
  erase_if(effect.accesses,
           [&](const Access &access) { return isNeverStale(access, *instruction.getFunction()); });
  return effect;
}

} // namespace gpuc::codegen::deferral
