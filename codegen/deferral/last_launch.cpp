#include "codegen/deferral/last_launch.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

constexpr unsigned mostBlocks = 8;

/// Runs ahead of the program along one path, and copies what it can compute without effects.
class Foresight {
public:
  /// Null if the value is not known in advance.
  Value *valueOf(Value *value) const {
    const auto found = early.find(value);
    return found == early.end() ? value : found->second;
  }

  void enter(BasicBlock &block, const BasicBlock &from) {
    SmallVector<Value *> incoming;
    for (const PHINode &phi : block.phis())
      incoming.push_back(valueOf(phi.getIncomingValueForBlock(&from)));
    for (const auto &[phi, value] : zip(block.phis(), incoming))
      early[&phi] = value;
  }

  void pass(Instruction &instruction) {
    const bool isKnown =
        all_of(instruction.operand_values(), [&](Value *operand) { return valueOf(operand); }) &&
        (isa<LoadInst>(instruction)
             ? isUnchanged(cast<LoadInst>(instruction))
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

  void addEnd(Value *condition, bool endsIf) {
    Instruction *ends = add(new FreezeInst(condition));
    if (!endsIf)
      ends = add(BinaryOperator::CreateNot(ends));
    answer = answer ? add(BinaryOperator::CreateOr(answer, ends)) : ends;
  }

  SmallVector<Instruction *> finish() {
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

private:
  Instruction *add(Instruction *instruction) { return made.emplace_back(instruction); }

  void noteWrite(const Value *pointer) {
    const Value *object = getUnderlyingObject(pointer);
    written.insert(object);
    isAllWritten |= !isIdentifiedObject(object);
  }

  /// Such as a reduction's result, or a counter that the kernel captures by reference.
  [[nodiscard]] bool isUnchanged(const LoadInst &load) const {
    const Value *variable = load.getPointerOperand()->stripInBoundsConstantOffsets();
    return load.isSimple() && isa<AllocaInst>(variable) && !mayDeferFrame(*load.getFunction()) &&
           !isAllWritten && !written.contains(variable);
  }

  DenseMap<Value *, Value *> early;
  SmallVector<Instruction *> made;
  SmallPtrSet<const Value *, 8> written;
  bool isAllWritten = false;
  Instruction *answer = nullptr;
};

} // namespace

SmallVector<Instruction *> foreseeEnd(CallBase &launch, const Region &region) {
  Foresight foresight;
  BasicBlock *block = launch.getParent();
  Instruction *next = launch.getNextNode();
  const auto isExit = [&](BasicBlock *successor) {
    const auto found = region.exits.find(successor);
    return found != region.exits.end() && is_contained(found->second, block);
  };
  for (unsigned blocks = 0; blocks < mostBlocks; ++blocks) {
    for (; next; next = next->getNextNode()) {
      if (region.launches.contains(next))
        return foresight.finish();
      foresight.pass(*next);
    }
    auto *branch = dyn_cast<BranchInst>(block->getTerminator());
    if (!branch && !isa<InvokeInst>(block->getTerminator()))
      break;
    BasicBlock *successor = block->getTerminator()->getSuccessor(0);
    if (branch && branch->isConditional()) {
      const bool endsIf = isExit(successor);
      if (endsIf == isExit(branch->getSuccessor(1)))
        break;
      if (Value *condition = foresight.valueOf(branch->getCondition()))
        foresight.addEnd(condition, endsIf);
      successor = branch->getSuccessor(endsIf ? 1 : 0);
    }
    foresight.enter(*successor, *block);
    block = successor;
    next = &*block->getFirstNonPHIIt();
  }
  return foresight.finish();
}

} // namespace gpuc::codegen::deferral
