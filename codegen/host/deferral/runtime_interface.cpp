#include "codegen/host/deferral/runtime_interface.h"

#include "abi/deferral.h"
#include "codegen/ir/calls.h"

#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

constexpr unsigned windowBegin = offsetof(abi::DeferredWindow, begin);
constexpr unsigned windowEnd = offsetof(abi::DeferredWindow, end);

Constant *emptyWindowOf(Module &module) {
  constexpr StringLiteral name = "gpuc.empty_window";
  Type *type = ArrayType::get(Type::getInt8Ty(module.getContext()), sizeof(abi::DeferredWindow));
  return module.getOrInsertGlobal(name, type, [&] {
    auto *variable = new GlobalVariable(module, type, true, GlobalValue::InternalLinkage,
                                        Constant::getNullValue(type), name);
    variable->setAlignment(Align(alignof(abi::DeferredWindow)));
    return variable;
  });
}

} // namespace

AttributeList withoutMemoryFacts(AttributeList attributes, LLVMContext &context,
                                 unsigned arguments) {
  AttributeMask ofFunction;
  for (const Attribute::AttrKind kind :
       {Attribute::Memory, Attribute::NoSync, Attribute::NoFree, Attribute::WillReturn,
        Attribute::Speculatable, Attribute::NoCallback, Attribute::Builtin, Attribute::AllocKind,
        Attribute::AllocSize})
    ofFunction.addAttribute(kind);
  ofFunction.addAttribute("alloc-family");
  AttributeMask ofArgument;
  for (const Attribute::AttrKind kind :
       {Attribute::NoAlias, Attribute::ReadNone, Attribute::ReadOnly, Attribute::WriteOnly,
        Attribute::Captures, Attribute::Initializes, Attribute::NoFree, Attribute::DeadOnUnwind,
        Attribute::DeadOnReturn})
    ofArgument.addAttribute(kind);
  attributes = attributes.removeFnAttributes(context, ofFunction)
                   .removeRetAttribute(context, Attribute::NoAlias);
  for (unsigned k = 0; k < arguments; ++k)
    attributes = attributes.removeParamAttributes(context, k, ofArgument);
  return attributes;
}

void redirect(CallBase &call, Function &callee) {
  call.setCalledFunction(&callee);
  call.setAttributes(withoutMemoryFacts(call.getAttributes(), call.getContext(), call.arg_size()));
  // Any call in a zone may bring back data that it was known to leave alone.
  call.setAAMetadata(AAMDNodes());
  call.setMetadata(LLVMContext::MD_access_group, nullptr);
  if (auto *plain = dyn_cast<CallInst>(&call); plain && plain->isTailCall())
    plain->setTailCall(false);
}

RuntimeInterface::RuntimeInterface(Function &host)
    : function(host), module(*host.getParent()), builder(host.getContext()),
      emptyWindow(emptyWindowOf(module)) {
  builder.SetInsertPoint(function.getEntryBlock().begin());
  window = builder.CreateAlloca(builder.getPtrTy());
  builder.SetInsertPointPastAllocas(&function);
  builder.CreateStore(emptyWindow, window);
}

void RuntimeInterface::moveTo(Instruction *before) {
  builder.SetInsertPoint(before);
  if (DISubprogram *scope = function.getSubprogram(); scope && !builder.getCurrentDebugLocation())
    builder.SetCurrentDebugLocation(DILocation::get(function.getContext(), 0, 0, scope));
}

CallInst *RuntimeInterface::callRuntime(StringRef name, ArrayRef<Value *> arguments, Type *result) {
  CallInst *call = callByName(builder, name, result ? result : builder.getVoidTy(), arguments);
  call->setDoesNotThrow();
  return call;
}

void RuntimeInterface::fetchWindow(Instruction *before) {
  moveTo(before);
  fetches.push_back(callRuntime("__gpuc_deferred_window", {}, builder.getPtrTy()));
  builder.CreateStore(fetches.back(), window);
}

Value *RuntimeInterface::windowField(unsigned field) {
  Value *address = builder.CreateLoad(builder.getPtrTy(), window);
  LoadInst *load =
      builder.CreateLoad(builder.getInt64Ty(),
                         builder.CreateConstInBoundsGEP1_32(builder.getInt8Ty(), address, field));
  load->setNoSanitizeMetadata();
  return load;
}

Value *RuntimeInterface::isWindowEmpty(Instruction *before) {
  moveTo(before);
  return builder.CreateIsNull(windowField(windowEnd));
}

void RuntimeInterface::enterRareBranch(Value *condition) {
  moveTo(SplitBlockAndInsertIfThen(condition, builder.GetInsertPoint(), false,
                                   MDBuilder(function.getContext()).createUnlikelyBranchWeights()));
}

void RuntimeInterface::deferLaunch(CallBase &launch) {
  FunctionCallee callee =
      module.getOrInsertFunction("__gpuc_launch_in_zone", launch.getFunctionType());
  redirect(launch, *cast<Function>(callee.getCallee()));
}

void RuntimeInterface::touchRange(const Touch &touch, Value *begin, Value *bytes) {
  const Access::Kind kind = touch.access.kind;
  const int writes = touch.isOverwritten ? abi::writesAll : kind == Access::Kind::Write ? 1 : 0;
  moveTo(touch.before);
  Value *first = builder.CreatePtrToInt(begin, builder.getInt64Ty());
  // The size that `snprintf` gets may be any number.
  const bool isSmall = isa<ConstantInt>(bytes) && cast<ConstantInt>(bytes)->getValue().isIntN(32);
  Value *end = isSmall ? builder.CreateAdd(first, bytes)
                       : builder.CreateBinaryIntrinsic(Intrinsic::uadd_sat, first, bytes);
  if (touch.isTested) {
    Value *startsBeforeEnd = builder.CreateICmpULT(first, windowField(windowEnd));
    enterRareBranch(
        builder.CreateAnd(startsBeforeEnd, builder.CreateICmpUGT(end, windowField(windowBegin))));
  }
  Value *size = isSmall ? bytes : builder.CreateSub(end, first);
  if (kind == Access::Kind::Free && touch.access.source) {
    Value *distance = builder.CreateBinaryIntrinsic(
        Intrinsic::abs,
        builder.CreateSub(
            builder.CreatePtrToInt(builder.CreateFreeze(touch.access.source), first->getType()),
            first),
        builder.getFalse());
    Value *written =
        builder.CreateSelect(builder.CreateICmpULT(distance, size), size, builder.getInt64(0));
    callRuntime("__gpuc_touch", {begin, written, builder.getInt32(1)});
    size = builder.CreateSub(size, written);
  }
  if (kind == Access::Kind::Free)
    callRuntime("__gpuc_forget", {begin, size});
  else
    callRuntime("__gpuc_touch", {begin, size, builder.getInt32(writes)});
}

void RuntimeInterface::touch(const Touch &touch) {
  const Access &access = touch.access;
  if (access.kind == Access::Kind::ReadString) {
    enterRareBranch(builder.CreateNot(isWindowEmpty(touch.before)));
    callRuntime("__gpuc_touch_string", access.pointer);
    return;
  }
  // The pointer of an empty copy, or of a lane that is masked off, may be poison.
  moveTo(touch.before);
  Value *pointer = builder.CreateFreeze(access.pointer);
  Value *bytes = builder.CreateZExtOrTrunc(access.bytes, builder.getInt64Ty());
  if (access.count)
    bytes = builder.CreateMul(bytes, builder.CreateZExtOrTrunc(access.count, bytes->getType()));
  if (const auto *lanes = dyn_cast<FixedVectorType>(pointer->getType())) {
    for (unsigned k = 0; k < lanes->getNumElements(); ++k) {
      moveTo(touch.before);
      touchRange(touch, builder.CreateExtractElement(pointer, k), bytes);
    }
    return;
  }
  if (touch.offset != 0)
    pointer = builder.CreatePtrAdd(pointer, builder.getInt64(touch.offset));
  touchRange(touch, pointer, bytes);
}

void RuntimeInterface::takePrecaution(CallBase &call, const Effect &effect) {
  if (effect.precaution == Precaution::None)
    return;
  enterRareBranch(builder.CreateNot(isWindowEmpty(&call)));
  if (effect.precaution == Precaution::StandardOutput)
    callRuntime("__gpuc_before_stdout", {});
  else if (effect.precaution == Precaution::Clock)
    callRuntime("__gpuc_before_clock", {});
  else if (effect.precaution == Precaution::File)
    callRuntime("__gpuc_before_file", effect.subject);
  else if (effect.precaution == Precaution::Stream)
    callRuntime("__gpuc_before_stream", effect.subject);
  else
    callRuntime(
        "__gpuc_forget_block",
        {effect.subject, builder.getInt32(effect.precaution == Precaution::Delete ? 1 : 0)});
}

Instruction *pointAfter(CallBase &call) {
  auto *invoke = dyn_cast<InvokeInst>(&call);
  if (!invoke)
    return call.getNextNode();
  return SplitBlockPredecessors(invoke->getNormalDest(), invoke->getParent(), "")->getTerminator();
}

void RuntimeInterface::settle(Instruction *before) {
  moveTo(before);
  builder.CreateStore(emptyWindow, window);
  callRuntime("__gpuc_settle", {});
}

void RuntimeInterface::beginChain(Instruction *before) {
  moveTo(before);
  callRuntime("__gpuc_begin_chain", {});
}

void RuntimeInterface::endChain(Instruction *before, CallBase &last) {
  moveTo(before);
  CallInst *call = callByName(builder, "__gpuc_end_chain", builder.getVoidTy(), {});
  // It throws as the last launch would.
  auto *model = dyn_cast<InvokeInst>(&last);
  if (!model)
    return;
  BasicBlock *block = call->getParent();
  changeToInvokeAndSplitBasicBlock(call, model->getUnwindDest());
  for (PHINode &phi : model->getUnwindDest()->phis())
    phi.addIncoming(phi.getIncomingValueForBlock(model->getParent()), block);
}

Function *RuntimeInterface::settlingWrapper(CallBase &call) {
  Function &callee = *call.getCalledFunction();
  const std::string name = (callee.getName() + ".settling").str();
  if (Function *made = module.getFunction(name))
    return made;
  LLVMContext &context = module.getContext();
  Function *wrapper = Function::createWithDefaultAttr(
      callee.getFunctionType(), GlobalValue::InternalLinkage, 0, name, &module);
  wrapper->setPersonalityFn(
      cast<Constant>(module
                         .getOrInsertFunction("__gxx_personality_v0",
                                              FunctionType::get(builder.getInt32Ty(), true))
                         .getCallee()));

  // Each caller has extended small integers already, and has its own facts about pointers.
  AttributeList extensions;
  for (unsigned k = 0; k < callee.arg_size(); ++k) {
    for (const Attribute::AttrKind kind : {Attribute::SExt, Attribute::ZExt}) {
      if (!call.paramHasAttr(k, kind))
        continue;
      extensions = extensions.addParamAttribute(context, k, kind);
      wrapper->addParamAttr(k, kind);
    }
  }
  BasicBlock *start = BasicBlock::Create(context, "", wrapper);
  BasicBlock *returns = BasicBlock::Create(context, "", wrapper);
  BasicBlock *throws = BasicBlock::Create(context, "", wrapper);
  builder.SetInsertPoint(start);
  builder.SetCurrentDebugLocation({});
  const SmallVector<Value *> arguments(make_pointer_range(wrapper->args()));
  InvokeInst *inner = builder.CreateInvoke(&callee, returns, throws, arguments);
  inner->setAttributes(extensions);
  builder.SetInsertPoint(returns);
  builder.CreateRet(inner->getType()->isVoidTy() ? nullptr : inner);
  builder.SetInsertPoint(throws);
  LandingPadInst *pad =
      builder.CreateLandingPad(StructType::get(builder.getPtrTy(), builder.getInt32Ty()), 0);
  pad->setCleanup(true);
  callRuntime("__gpuc_settle", {});
  builder.CreateResume(pad);
  return wrapper;
}

void RuntimeInterface::settleIfThrows(CallBase &call) { redirect(call, *settlingWrapper(call)); }

void RuntimeInterface::finish() {
  DominatorTree dominators(function);
  PromoteMemToReg(window, dominators);
  for (CallInst *fetch : fetches)
    if (fetch->use_empty())
      fetch->eraseFromParent();
}

} // namespace gpuc::codegen::deferral
