#include "codegen/host/deferral/lookahead.h"

#include "codegen/host/deferral/classify.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen::deferral {

using namespace llvm;

Value *Lookahead::valueOf(Value *value) const { return early.lookup_or(value, value); }

void Lookahead::enter(BasicBlock &block, const BasicBlock &from) {
  SmallVector<Value *> incoming;
  for (const PHINode &phi : block.phis())
    incoming.push_back(valueOf(phi.getIncomingValueForBlock(&from)));
  for (const auto &[phi, value] : zip(block.phis(), incoming))
    early[&phi] = value;
}

void Lookahead::noteWrite(const Value *pointer) {
  const Value *object = getUnderlyingObject(pointer);
  written.insert(object);
  isAllWritten |= !isIdentifiedObject(object);
}

/// The copy gets no touch, so the load must never be stale. That holds for the frame, as for a
/// reduction's result, and for the ends of a vector, since no kernel writes a pointer.
bool Lookahead::isUnchanged(const LoadInst &load) const {
  const Value *object = load.getPointerOperand()->stripInBoundsConstantOffsets();
  if (!load.isSimple() || isAllWritten || mayDeferFrame(*load.getFunction()))
    return false;
  if (isa<AllocaInst>(object))
    return !written.contains(object);
  return isa<Argument>(object) && load.getType()->isPointerTy() &&
         isSafeToSpeculativelyExecute(&load) &&
         all_of(written, [](const Value *each) { return isa<AllocaInst>(each); });
}

void Lookahead::pass(Instruction &instruction) {
  const auto *load = dyn_cast<LoadInst>(&instruction);
  const bool isKnown =
      all_of(instruction.operand_values(), [&](Value *operand) { return valueOf(operand); }) &&
      (load ? isUnchanged(*load)
            : isSafeToSpeculativelyExecute(&instruction) && !instruction.mayReadOrWriteMemory());
  Instruction *copy = isKnown ? add(instruction.clone()) : nullptr;
  if (copy) {
    copy->dropUBImplyingAttrsAndMetadata();
    for (Use &operand : copy->operands())
      operand = valueOf(operand);
  }
  early[&instruction] = copy;
  if (auto *store = dyn_cast<StoreInst>(&instruction))
    noteWrite(store->getPointerOperand());
  else if (auto *fill = dyn_cast<MemIntrinsic>(&instruction))
    noteWrite(fill->getRawDest());
  else if (isa<LifetimeIntrinsic>(instruction))
    noteWrite(instruction.getOperand(0));
  else if (const auto *call = dyn_cast<CallBase>(&instruction))
    isAllWritten |= !call->onlyAccessesInaccessibleMemory();
}

bool Lookahead::addWayOut(Value *condition, bool leavesIf) {
  if (!valueOf(condition))
    return false;
  Instruction *leaves = add(new FreezeInst(valueOf(condition)));
  if (!leavesIf)
    leaves = add(BinaryOperator::CreateNot(leaves));
  answer = answer ? add(BinaryOperator::CreateOr(answer, leaves)) : leaves;
  return true;
}

SmallVector<Instruction *> Lookahead::finish() {
  SmallVector<Instruction *> needed;
  for (Instruction *instruction : reverse(made)) {
    if (instruction == answer || !instruction->use_empty())
      needed.push_back(instruction);
    else
      instruction->deleteValue();
  }
  std::ranges::reverse(needed);
  return needed;
}

void Lookahead::abandon() {
  answer = nullptr;
  finish();
}

} // namespace gpuc::codegen::deferral
