#include "codegen/normalise/faults.h"

#include "codegen/ir/accesses.h"
#include "codegen/ir/failures.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace gpuc::codegen {

using namespace llvm;

void checkNullPointers(Function &function) {
  std::vector<std::pair<Instruction *, Value *>> suspects;
  for (Instruction &instruction : instructions(function)) {
    for (const Access &access : accessesOf(instruction)) {
      Value *start = getUnderlyingObject(access.pointer->get(), 0);
      SmallVector<const Value *> sources;
      getUnderlyingObjects(start, sources, nullptr, 0);
      // A copy of no bytes, and a string for `printf`, may be null.
      if (access.bytes != 0 && any_of(sources, IsaPred<ConstantPointerNull>))
        suspects.emplace_back(&instruction, start);
    }
  }
  for (const auto &[access, start] : suspects) {
    IRBuilder<> builder(access);
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(builder.CreateIsNull(start), access, true));
    builder.SetCurrentDebugLocation(access->getDebugLoc());
    createFailure(builder, "the kernel used a null pointer");
  }
}

void failEndlessLoops(Function &function) {
  const LoopInfo loops{DominatorTree(function)};
  SmallVector<BasicBlock *> headers;
  for (const Loop *loop : loops.getLoopsInPreorder())
    if (loop->hasNoExitBlocks())
      headers.push_back(loop->getHeader());
  for (BasicBlock *header : headers) {
    Instruction *first = &*header->getFirstNonPHIIt();
    IRBuilder<> builder(first);
    createFailure(builder,
                  "a loop never ends, and any index that counts with it goes out of bounds; "
                  "is an unsigned counter tested for >= 0, or a step in the wrong direction? "
                  "The loop is");
    changeToUnreachable(first);
  }
  if (!headers.empty())
    removeUnreachableBlocks(function);
}

void checkDivisions(const KernelIr &kernel) {
  for (Instruction *division : kernel.instructions()) {
    if (!division->isIntDivRem() || !division->getType()->isIntegerTy() ||
        isSafeToSpeculativelyExecute(division))
      continue;
    IRBuilder<> builder(division);
    Value *divisor = division->getOperand(1);
    Value *fails = builder.CreateIsNull(divisor);
    Instruction *before = division;
    if (division->getOpcode() == Instruction::SDiv || division->getOpcode() == Instruction::SRem) {
      // The first test is of the divisor alone, so that it can leave a loop.
      Value *isMinusOne =
          builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(divisor->getType()));
      before = SplitBlockAndInsertIfThen(builder.CreateOr(fails, isMinusOne), division, false);
      builder.SetInsertPoint(before);
      Value *least =
          builder.getInt(APInt::getSignedMinValue(divisor->getType()->getIntegerBitWidth()));
      fails = builder.CreateOr(fails, builder.CreateICmpEQ(division->getOperand(0), least));
    }
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(fails, before, true));
    builder.SetCurrentDebugLocation(division->getDebugLoc());
    createFailure(builder, "the integer division of %lld by %lld has no result",
                  {division->getOperand(0), divisor});
  }
}

} // namespace gpuc::codegen
