#include "codegen/tuning/loops/counted.h"

#include "codegen/lowering/runtime_calls.h"
#include "codegen/tuning/addresses.h"
#include "codegen/tuning/bare_item.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace gpuc::codegen {

using namespace llvm;

Function &copyForCounting(Function &item, Optimiser &optimiser) {
  ValueToValueMapTy copies;
  Function *copy = copyWithParameters(item, {}, copies);
  optimiser.run(copy, "instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-rotate,indvars),adce");
  // Every block must be reachable, and every loop in its simple form, before any is named.
  const Loops simplified(*copy);
  return *copy;
}

SmallVector<BasicBlock *> innermostHeaders(Function &function) {
  const Loops loops(function);
  SmallVector<BasicBlock *> headers;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
    if (loops.info.isLoopHeader(block) && loops.info.getLoopFor(block)->isInnermost())
      headers.push_back(block);
  return headers;
}

CountedLoop::CountedLoop(BasicBlock &header)
    : loops(*header.getParent()), loop(*loops.info.getLoopFor(&header)),
      expander(loops.evolution, "counted") {
  for (Loop *outermost : loops.info)
    formLCSSARecursively(*outermost, loops.dominators, &loops.info, &loops.evolution);
  if (loop.getHeader() != &header || !loop.isLoopSimplifyForm() || !loop.getExitBlock() ||
      loop.getExitingBlock() != loop.getLoopLatch() ||
      !isa<BranchInst>(loop.getLoopLatch()->getTerminator()))
    return;
  ScalarEvolution &evolution = loops.evolution;
  const SCEV *backEdges = evolution.getBackedgeTakenCount(&loop);
  if (!canExpand(backEdges) || evolution.getTypeSizeInBits(backEdges->getType()) > 64)
    return;
  for (PHINode *phi : to_vector(make_pointer_range(header.phis())))
    if (const SCEVAddRecExpr *line = lineOf(phi))
      inductions.push_back({phi, expand(line->getOperand(1))});
    else
      carried.push_back(phi);
  Type *wide = Type::getInt64Ty(header.getContext());
  rounds = expand(
      evolution.getAddExpr(evolution.getNoopOrZeroExtend(backEdges, wide), evolution.getOne(wide)));
}

Value *CountedLoop::Induction::moved(IRBuilderBase &builder, Value *from, Value *steps) const {
  Value *distance = builder.CreateMul(builder.CreateZExtOrTrunc(steps, step->getType()), step);
  return from->getType()->isPointerTy() ? builder.CreatePtrAdd(from, distance)
                                        : builder.CreateAdd(from, distance);
}

bool CountedLoop::canExpand(const SCEV *value) const {
  return !isa<SCEVCouldNotCompute>(value) &&
         expander.isSafeToExpandAt(value, loop.getLoopPreheader()->getTerminator());
}

const SCEVAddRecExpr *CountedLoop::lineOf(Value *value) {
  if (!loops.evolution.isSCEVable(value->getType()))
    return nullptr;
  const auto *line = dyn_cast<SCEVAddRecExpr>(loops.evolution.getSCEV(value));
  return line && line->getLoop() == &loop && line->isAffine() && canExpand(line->getStart()) &&
                 canExpand(line->getOperand(1))
             ? line
             : nullptr;
}

Value *CountedLoop::expand(const SCEV *value) {
  return expander.expandCodeFor(value, nullptr, loop.getLoopPreheader()->getTerminator());
}

SmallVector<PHINode *> CountedLoop::foretellResults() {
  ScalarEvolution &evolution = loops.evolution;
  SmallVector<PHINode *> others;
  for (PHINode &result : make_early_inc_range(loop.getExitBlock()->phis())) {
    Value *last = result.getIncomingValue(0);
    if (!loop.isLoopInvariant(last)) {
      const SCEV *formula = evolution.isSCEVable(last->getType())
                                ? evolution.getSCEVAtScope(last, loop.getParentLoop())
                                : nullptr;
      if (!formula || !evolution.isLoopInvariant(formula, &loop) || !canExpand(formula)) {
        others.push_back(&result);
        continue;
      }
      last = expand(formula);
    }
    result.replaceAllUsesWith(last);
    result.eraseFromParent();
  }
  // The expander's handles would object when the caller deletes what it has made.
  expander.clear();
  return others;
}

bool isLocal(const Value *pointer) {
  SmallVector<const Value *> objects;
  getUnderlyingObjects(pointer, objects, nullptr, 0);
  return all_of(objects, IsaPred<AllocaInst>);
}

bool mayPointInto(const Instruction &instruction, const Value *pointer) {
  return any_of(instruction.operand_values(), [&](const Value *operand) {
    return operand->getType()->isPointerTy() && !isa<Function>(operand) &&
           !areApart(operand, pointer);
  });
}

bool writesOutside(const Instruction &instruction) {
  if (const auto *fill = dyn_cast<MemIntrinsic>(&instruction))
    return !isLocal(fill->getRawDest());
  if (const auto *call = dyn_cast<CallBase>(&instruction))
    return call->mayWriteToMemory() && calleeName(*call) != failFunction &&
           any_of(call->args(), [](const Value *argument) {
             return argument->getType()->isPointerTy() && !isLocal(argument);
           });
  const auto *store = dyn_cast<StoreInst>(&instruction);
  return store ? !isLocal(store->getPointerOperand()) : instruction.mayWriteToMemory();
}

} // namespace gpuc::codegen
