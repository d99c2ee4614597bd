#include "codegen/host/boundary/returns.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen::boundary {
namespace {

using namespace llvm;

const Instruction *skipMarkers(const Instruction *instruction) {
  while (isa<PHINode, LifetimeIntrinsic>(instruction))
    instruction = instruction->getNextNode();
  return instruction;
}

/// Returns true if all that follows the call is to return its result.
bool isLast(const CallInst &call) {
  const Instruction *next = skipMarkers(call.getNextNode());
  const auto *jump = dyn_cast<BranchInst>(next);
  if (jump && jump->isUnconditional())
    next = skipMarkers(&jump->getSuccessor(0)->front());
  const auto *exit = dyn_cast<ReturnInst>(next);
  if (!exit)
    return false;
  const Value *result = exit->getReturnValue();
  return !result ||
         (jump ? result->DoPHITranslation(exit->getParent(), call.getParent()) : result) == &call;
}

bool canBeGuaranteed(const CallInst &call) {
  const Function &caller = *call.getFunction();
  const auto isPlain = [](const AttributeList &attributes) {
    return none_of(std::array{Attribute::ByVal, Attribute::StructRet, Attribute::InReg,
                              Attribute::StackAlignment},
                   [&](Attribute::AttrKind kind) { return attributes.hasAttrSomewhere(kind); });
  };
  const auto extendsAlike = [&](Attribute::AttrKind kind) {
    return caller.hasRetAttribute(kind) == call.hasRetAttr(kind);
  };
  // More arguments would be on the stack.
  constexpr unsigned mostArguments = 6;
  return call.isTailCall() && call.getFunctionType() == caller.getFunctionType() &&
         !caller.isVarArg() && call.arg_size() <= mostArguments &&
         call.getCallingConv() == caller.getCallingConv() && !call.hasOperandBundles() &&
         !caller.getFnAttribute("disable-tail-calls").getValueAsBool() &&
         isPlain(caller.getAttributes()) && isPlain(call.getAttributes()) &&
         extendsAlike(Attribute::SExt) && extendsAlike(Attribute::ZExt) && isLast(call);
}

void guarantee(CallInst &call) {
  BasicBlock *block = call.getParent();
  for (BasicBlock *successor : successors(block))
    successor->removePredecessor(block, true);
  while (&block->back() != &call)
    block->back().eraseFromParent();
  ReturnInst::Create(call.getContext(), call.getType()->isVoidTy() ? nullptr : &call, block)
      ->setDebugLoc(call.getDebugLoc());
  call.setTailCallKind(CallInst::TCK_MustTail);
}

/// A function that only this file's code calls leaves the test to its callers.
bool mayReturnElsewhere(const Function &function) {
  return !function.hasLocalLinkage() || any_of(function.uses(), [](const Use &use) {
    const auto *call = dyn_cast<CallBase>(use.getUser());
    return !call || !call->isCallee(&use) || call->isMustTailCall() ||
           (isa<CallInst>(call) && canBeGuaranteed(*cast<CallInst>(call)));
  });
}

} // namespace

SmallVector<Instruction *> findReturns(Function &function, const Crossings &crossings,
                                       bool mayBeInlined) {
  if (function.isPresplitCoroutine() || !mayReturnElsewhere(function))
    return {};
  SmallVector<Instruction *> launches;
  for (BasicBlock &block : function)
    for (Instruction &instruction : block)
      if (crossings.mayLaunch(instruction))
        launches.push_back(&instruction);
  for (Instruction *launch : launches)
    if (auto *call = dyn_cast<CallInst>(launch); call && !call->isMustTailCall() &&
                                                 (!mayBeInlined || call->isIndirectCall()) &&
                                                 !isOfRuntime(*call) && canBeGuaranteed(*call))
      guarantee(*call);

  df_iterator_default_set<BasicBlock *> seen;
  SmallVector<Instruction *> returns;
  for (Instruction *launch : launches) {
    if (cast<CallBase>(launch)->isMustTailCall())
      continue;
    for (BasicBlock *block : depth_first_ext(launch->getParent(), seen)) {
      if (CallInst *last = block->getTerminatingMustTailCall())
        returns.push_back(last);
      else if (isa<ReturnInst>(block->getTerminator()))
        returns.push_back(block->getTerminator());
    }
  }
  return returns;
}

} // namespace gpuc::codegen::boundary
