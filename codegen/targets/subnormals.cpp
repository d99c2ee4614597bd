#include "codegen/targets/subnormals.h"

#include "codegen/ir/calls.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// A quarter of the last place of this is more than any subnormal number.
constexpr double leastPlainAddend = 0x1p-100;

/// Makes `block` a loop, and returns the old value. If the sum changes nothing, as it mostly does
/// not for a zero, a load is all that it takes.
Value *addExactly(AtomicRMWInst &update, BasicBlock &block) {
  BasicBlock *done = block.splitBasicBlock(block.getTerminator());
  BasicBlock *swap = block.splitBasicBlock(block.getTerminator());
  BasicBlock *retry = block.splitBasicBlock(block.getTerminator());
  IRBuilder<> builder(block.getTerminator());
  Value *address = update.getPointerOperand();
  LoadInst *first = builder.CreateAlignedLoad(builder.getInt32Ty(), address, update.getAlign());
  first->setAtomic(AtomicOrdering::Monotonic, update.getSyncScopeID());

  builder.SetInsertPoint(retry->getTerminator());
  PHINode *seen = builder.CreatePHI(builder.getInt32Ty(), 2);
  Value *old = builder.CreateBitCast(seen, builder.getFloatTy());
  Value *sum =
      builder.CreateBitCast(builder.CreateFAdd(old, update.getValOperand()), builder.getInt32Ty());
  ReplaceInstWithInst(retry->getTerminator(),
                      BranchInst::Create(done, swap, builder.CreateICmpEQ(sum, seen)));

  builder.SetInsertPoint(swap->getTerminator());
  AtomicCmpXchgInst *exchange =
      builder.CreateAtomicCmpXchg(address, seen, sum, update.getAlign(), AtomicOrdering::Monotonic,
                                  AtomicOrdering::Monotonic, update.getSyncScopeID());
  seen->addIncoming(first, &block);
  seen->addIncoming(builder.CreateExtractValue(exchange, 0), swap);
  ReplaceInstWithInst(swap->getTerminator(),
                      BranchInst::Create(done, retry, builder.CreateExtractValue(exchange, 1)));
  return old;
}

void split(AtomicRMWInst &update) {
  IRBuilder<> builder(&update);
  Value *size = builder.CreateUnaryIntrinsic(Intrinsic::fabs, update.getValOperand());
  Value *isTiny = builder.CreateFCmpOLT(size, ConstantFP::get(update.getType(), leastPlainAddend));
  Instruction *exact = nullptr;
  Instruction *plain = nullptr;
  SplitBlockAndInsertIfThenElse(isTiny, &update, &exact, &plain,
                                MDBuilder(update.getContext()).createUnlikelyBranchWeights());
  Value *old = addExactly(update, *exact->getParent());
  if (!update.use_empty()) {
    builder.SetInsertPoint(&update);
    PHINode *either = builder.CreatePHI(update.getType(), 2);
    update.replaceAllUsesWith(either);
    either->addIncoming(old, exact->getParent());
    either->addIncoming(&update, plain->getParent());
  }
  update.moveBefore(plain->getIterator());
}

} // namespace

void keepSubnormals(Module &module, const Target &target) {
  SmallVector<AtomicRMWInst *> additions;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *update = dyn_cast<AtomicRMWInst>(&instruction);
          update && update->getOperation() == AtomicRMWInst::FAdd &&
          update->getType()->isFloatTy() &&
          getUnderlyingObject(update->getPointerOperand(), 0)
                  ->getType()
                  ->getPointerAddressSpace() != sharedAddressSpace)
        additions.push_back(update);
  for (AtomicRMWInst *update : additions) {
    if (target.flushingFact)
      update->setMetadata(target.flushingFact, MDNode::get(module.getContext(), {}));
    const auto *addend = dyn_cast<ConstantFP>(update->getValOperand());
    if (!addend || std::abs(addend->getValue().convertToDouble()) < leastPlainAddend)
      split(*update);
  }
}

} // namespace gpuc::codegen
