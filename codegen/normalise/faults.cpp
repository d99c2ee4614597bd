#include "codegen/normalise/faults.h"

#include "codegen/ir/accesses.h"
#include "codegen/ir/failures.h"
#include "codegen/ir/markers.h"
#include "codegen/ir/printing.h"
#include "codegen/ir/requirements.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

void requireQuotient(IRBuilderBase &builder, Value *dividend, Value *divisor, bool isSigned) {
  Value *fails = builder.CreateIsNull(divisor);
  if (isSigned) {
    const unsigned bits = divisor->getType()->getIntegerBitWidth();
    Value *isMinusOne = builder.CreateICmpEQ(divisor, builder.getInt(APInt::getAllOnes(bits)));
    Value *isLeast = builder.CreateICmpEQ(dividend, builder.getInt(APInt::getSignedMinValue(bits)));
    fails = builder.CreateOr(fails, builder.CreateAnd(isMinusOne, isLeast));
  }
  Arithmetic{fails,
             {builder.CreateIntCast(dividend, builder.getInt64Ty(), isSigned),
              builder.CreateIntCast(divisor, builder.getInt64Ty(), isSigned)},
             isSigned ? "the integer division of %lld by %lld has no result"
                      : "the integer division of %llu by %llu has no result"}
      .require(builder);
}

template <class Atomic> void alignAtomic(Atomic &atomic) {
  const std::int64_t bytes = atomic.isAtomic() ? accessesOf(atomic).front().bytes : 0;
  if (!isPowerOf2_64(bytes) || bytes > 8 || atomic.getAlign() >= bytes)
    return;
  IRBuilder<> builder(&atomic);
  Value *rest = builder.CreateAnd(
      builder.CreatePtrToInt(atomic.getPointerOperand(), builder.getInt64Ty()), bytes - 1);
  Arithmetic{builder.CreateIsNotNull(rest),
             {builder.getInt64(bytes), rest},
             "an atomic of %lld bytes starts %lld bytes after a multiple of its size; give the "
             "object that alignment with alignas. The atomic is"}
      .require(builder);
  atomic.setAlignment(Align(bytes));
}

} // namespace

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

void readPrintedStrings(Function &function) {
  SmallVector<std::pair<Instruction *, Print::Argument>> strings;
  for (Instruction &instruction : instructions(function))
    for (const Print::Argument &argument : recognisePrint(instruction).value_or(Print{}).arguments)
      if (argument.isString && !constantText(argument.value))
        strings.emplace_back(&instruction, argument);
  for (const auto &[call, string] : strings) {
    BasicBlock *before = call->getParent();
    BasicBlock *after = SplitBlock(before, call);
    BasicBlock *test = BasicBlock::Create(function.getContext(), "", &function, after);
    BasicBlock *read = BasicBlock::Create(function.getContext(), "", &function, after);
    before->getTerminator()->eraseFromParent();
    IRBuilder<> builder(before);
    builder.SetCurrentDebugLocation(call->getDebugLoc());
    Value *most = builder.CreateSExt(string.precision ? string.precision : builder.getInt64(-1),
                                     builder.getInt64Ty());
    builder.CreateCondBr(builder.CreateIsNull(string.value), after, test);
    builder.SetInsertPoint(test);
    PHINode *length = builder.CreatePHI(builder.getInt64Ty(), 2);
    builder.CreateCondBr(builder.CreateICmpULT(length, most), read, after);
    builder.SetInsertPoint(read);
    Value *next =
        builder.CreateLoad(builder.getInt8Ty(), builder.CreatePtrAdd(string.value, length));
    length->addIncoming(builder.getInt64(0), before);
    length->addIncoming(builder.CreateNSWAdd(length, builder.getInt64(1)), read);
    builder.CreateCondBr(builder.CreateIsNull(next), after, test);
  }
}

void markDivisions(Module &module) {
  for (Function &function : module) {
    if (isLibrarysOwn(function))
      continue;
    for (Instruction &division : instructions(function)) {
      if (is_contained({"div", "ldiv", "lldiv", "imaxdiv"}, calleeName(division)) &&
          cast<CallBase>(division).getCalledFunction()->isDeclaration()) {
        // A structure may come back through a first argument.
        IRBuilder<> builder(&division);
        const SmallVector<Value *> arguments(cast<CallBase>(division).args());
        if (arguments.size() >= 2 && arguments.back()->getType()->isIntegerTy())
          requireQuotient(builder, arguments.end()[-2], arguments.back(), true);
      }
      if (!division.isIntDivRem() || isSafeToSpeculativelyExecute(&division))
        continue;
      IRBuilder<> builder(&division);
      const auto *vector = dyn_cast<FixedVectorType>(division.getType());
      for (unsigned lane = 0; lane < (vector ? vector->getNumElements() : 1); ++lane) {
        const auto operand = [&](unsigned k) {
          return vector ? builder.CreateExtractElement(division.getOperand(k), lane)
                        : division.getOperand(k);
        };
        Value *dividend = operand(0);
        requireQuotient(builder, dividend, operand(1),
                        is_contained({Instruction::SDiv, Instruction::SRem}, division.getOpcode()));
      }
    }
  }
}

void alignAtomics(Module &module) {
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      if (auto *load = dyn_cast<LoadInst>(&instruction))
        alignAtomic(*load);
      else if (auto *store = dyn_cast<StoreInst>(&instruction))
        alignAtomic(*store);
      else if (auto *update = dyn_cast<AtomicRMWInst>(&instruction))
        alignAtomic(*update);
      else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
        alignAtomic(*exchange);
    }
  }
}

void failMissingReturns(Module &module, const abi::Signatures &signatures) {
  for (Function &function : module) {
    if (!isUsersOwn(function, signatures))
      continue;
    const DISubprogram &scope = *function.getSubprogram();
    for (BasicBlock &block : function) {
      // The block of that name is the default case of the switches that leave a scope.
      Instruction *end = block.getTerminator();
      const auto *call = dyn_cast_or_null<CallBase>(end->getPrevNode());
      if (!isa<UnreachableInst>(end) || block.getName() == "unreachable" ||
          (call && call->doesNotReturn()))
        continue;
      IRBuilder<> builder(end);
      if (!end->getDebugLoc())
        builder.SetCurrentDebugLocation(
            DILocation::get(module.getContext(), scope.getLine(), 0, function.getSubprogram()));
      createFailure(builder, (scope.getName() == "lambda" ? "a lambda"
                                                          : "'" + escaped(scope.getName()) + "'") +
                                 " ended without a return, or reached __builtin_unreachable(),");
    }
  }
}

} // namespace gpuc::codegen
