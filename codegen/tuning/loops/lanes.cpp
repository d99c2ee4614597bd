#include "codegen/tuning/loops/lanes.h"

#include "codegen/ir/calls.h"
#include "codegen/tuning/addresses.h"
#include "codegen/tuning/bare_item.h"
#include "codegen/tuning/batches.h"
#include "codegen/tuning/loops/counted.h"
#include "codegen/tuning/loops/recurrences.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

std::int64_t sizeOf(Instruction &access) {
  return static_cast<std::int64_t>(
      access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)));
}

/// Returns true if the two accesses stay within a window that moves by its own width or more.
bool keepToTheirRound(CountedLoop &counted, Instruction &a, Instruction &b) {
  const SCEVAddRecExpr *first = counted.lineOf(getLoadStorePointerOperand(&a));
  const SCEVAddRecExpr *second = counted.lineOf(getLoadStorePointerOperand(&b));
  const auto *step = first ? dyn_cast<SCEVConstant>(first->getOperand(1)) : nullptr;
  const std::optional<APInt> distance =
      step && second ? counted.loops.evolution.computeConstantDifference(second, first)
                     : std::nullopt;
  if (!distance || !distance->isSignedIntN(32) || !step->getAPInt().isSignedIntN(32))
    return false;
  const std::int64_t offset = distance->getSExtValue();
  return std::max(sizeOf(a), offset + sizeOf(b)) - std::min<std::int64_t>(0, offset) <=
         std::abs(step->getAPInt().getSExtValue());
}

/// Returns the loop's stores, or nothing if a round may see what another writes.
std::optional<SmallVector<Instruction *>> independentStores(CountedLoop &counted) {
  SmallVector<Instruction *> accesses;
  SmallVector<Instruction *> stores;
  for (BasicBlock *block : counted.loop.blocks()) {
    for (Instruction &instruction : *block) {
      const auto *call = dyn_cast<CallBase>(&instruction);
      if (call && any_of(call->args(), [](Value *each) { return each->getType()->isPointerTy(); }))
        return std::nullopt;
      if (isa<LoadInst, StoreInst>(instruction))
        accesses.push_back(&instruction);
      if (isa<StoreInst>(instruction))
        stores.push_back(&instruction);
    }
  }
  for (Instruction *store : stores) {
    // Each lane has its own copy of the item's variables.
    if (!isa<Argument>(getUnderlyingObjectAggressive(getLoadStorePointerOperand(store))))
      return std::nullopt;
    for (Instruction *other : accesses)
      if (!areApart(getLoadStorePointerOperand(store), getLoadStorePointerOperand(other)) &&
          !keepToTheirRound(counted, *store, *other))
        return std::nullopt;
  }
  return stores;
}

class Spreader {
public:
  explicit Spreader(Function &copy)
      : item(copy), logLanes(copy.getArg(copy.arg_size() - 1)), builder(copy.getContext()) {
    builder.SetInsertPointPastAllocas(&item);
    lane = callByName(builder, "__gpuc_lanes_rank", builder.getInt32Ty(), logLanes);
  }

  bool run() {
    for (BasicBlock *header : innermostHeaders(item))
      if (!spread(*header))
        return false;
    SmallVector<Instruction *> writes;
    for (Instruction &instruction : instructions(item))
      if (writesOutside(instruction))
        writes.push_back(&instruction);
    for (Instruction *write : writes)
      if (!spreadStores.contains(write) && !leaveToFirstLane(*write))
        return false;
    return true;
  }

private:
  BasicBlock *addBlock() { return BasicBlock::Create(item.getContext(), "", &item); }

  /// The lanes wait for each other, and then see each other's stores.
  void meet() { callConvergent(builder, "__gpuc_lanes_meet", builder.getVoidTy(), logLanes); }

  [[nodiscard]] bool othersMayUse(const Value *buffer) const {
    return any_of(instructions(item), [&](const Instruction &each) {
      return (each.mayReadFromMemory() || spreadStores.contains(&each)) &&
             mayPointInto(each, buffer);
    });
  }

  bool leaveToFirstLane(Instruction &write) {
    const auto *fill = dyn_cast<MemIntrinsic>(&write);
    const Value *to = fill ? fill->getRawDest() : getLoadStorePointerOperand(&write);
    if (!to || !isa<Argument>(getUnderlyingObjectAggressive(to)))
      return false;
    if (othersMayUse(to)) {
      for (Instruction *place : {&write, write.getNextNode()}) {
        builder.SetInsertPoint(place);
        meet();
      }
    }
    builder.SetInsertPoint(&write);
    write.moveBefore(
        SplitBlockAndInsertIfThen(builder.CreateIsNull(lane), &write, false)->getIterator());
    return true;
  }

  bool spread(BasicBlock &header) {
    CountedLoop counted(header);
    if (!counted.rounds)
      return false;
    const std::optional<SmallVector<Instruction *>> stores = independentStores(counted);
    const SmallVector<PHINode *> results = counted.foretellResults();
    SmallVector<Recurrence> totals;
    for (PHINode *phi : counted.carried)
      if (const std::optional<Recurrence> total = Recurrence::of(*phi, counted.loop))
        totals.push_back(*total);
    BasicBlock *latch = counted.loop.getLoopLatch();
    SmallVector<std::size_t> totalOfResult;
    for (const PHINode *result : results)
      totalOfResult.push_back(find_if(totals,
                                      [&](const Recurrence &total) {
                                        return total.phi->getIncomingValueForBlock(latch) ==
                                               result->getIncomingValue(0);
                                      }) -
                              totals.begin());
    if (!stores || totals.size() != counted.carried.size() ||
        is_contained(totalOfResult, totals.size()))
      return false;

    spreadStores.insert_range(*stores);
    BasicBlock *exit = counted.loop.getExitBlock();
    SmallVector<Value *> parts = deal(counted, totals, !stores->empty());
    combine(totals, parts);
    builder.CreateBr(exit);
    for (const auto &[result, total] : zip(results, totalOfResult)) {
      result->replaceAllUsesWith(parts[total]);
      result->eraseFromParent();
    }
    return true;
  }

  /// Leaves each lane its own rounds, and returns its parts of the totals, in a new block.
  SmallVector<Value *> deal(CountedLoop &counted, ArrayRef<Recurrence> totals, bool stores) {
    BasicBlock *header = counted.loop.getHeader();
    BasicBlock *preheader = counted.loop.getLoopPreheader();
    BasicBlock *latch = counted.loop.getLoopLatch();
    BasicBlock *after = addBlock();
    Type *wide = builder.getInt64Ty();

    builder.SetInsertPoint(preheader->getTerminator());
    if (stores)
      meet();
    Value *shift = builder.CreateZExt(logLanes, wide);
    Value *lanes = builder.CreateShl(builder.getInt64(1), shift);
    Value *first = builder.CreateZExt(lane, wide);
    Value *own = builder.CreateLShr(
        builder.CreateAdd(counted.rounds, builder.CreateAdd(lanes, builder.CreateNot(first))),
        shift);
    for (const Recurrence &total : totals) {
      Value *start = total.phi->getIncomingValueForBlock(preheader);
      total.phi->setIncomingValueForBlock(
          preheader, builder.CreateSelect(builder.CreateIsNull(lane), start, total.neutral(start)));
    }
    for (const CountedLoop::Induction &each : counted.inductions)
      each.phi->setIncomingValueForBlock(
          preheader, each.moved(builder, each.phi->getIncomingValueForBlock(preheader), first));
    builder.CreateCondBr(builder.CreateIsNull(own), after, header);
    preheader->getTerminator()->eraseFromParent();

    builder.SetInsertPoint(&header->front());
    PHINode *left = builder.CreatePHI(wide, 2);
    latch->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(latch);
    for (const CountedLoop::Induction &each : counted.inductions)
      each.phi->setIncomingValueForBlock(latch, each.moved(builder, each.phi, lanes));
    Value *fewer = builder.CreateNUWSub(left, builder.getInt64(1));
    left->addIncoming(own, preheader);
    left->addIncoming(fewer, latch);
    builder.CreateCondBr(builder.CreateIsNull(fewer), after, header);

    builder.SetInsertPoint(after);
    SmallVector<Value *> parts;
    for (const Recurrence &total : totals) {
      PHINode *part = builder.CreatePHI(total.phi->getType(), 2);
      for (BasicBlock *from : {preheader, latch})
        part->addIncoming(total.phi->getIncomingValueForBlock(from), from);
      parts.push_back(part);
    }
    if (stores)
      meet();
    return parts;
  }

  Value *exchange(Value *part, Value *distance) {
    Type *bits = builder.getIntNTy(part->getType()->getPrimitiveSizeInBits());
    Value *word = builder.CreateZExt(builder.CreateBitCast(part, bits), builder.getInt64Ty());
    Value *other =
        callConvergent(builder, "__gpuc_lanes_exchange", builder.getInt64Ty(),
                       {word, builder.getInt32(bits->getIntegerBitWidth()), distance, logLanes});
    return builder.CreateBitCast(builder.CreateTrunc(other, bits), part->getType());
  }

  /// Pairs of lanes that lie ever farther apart combine their parts. Both put the lower lane's
  /// first, so that they get the same bits even of zeros and NaNs.
  void combine(ArrayRef<Recurrence> totals, MutableArrayRef<Value *> parts) {
    if (totals.empty())
      return;
    BasicBlock *before = builder.GetInsertBlock();
    BasicBlock *test = addBlock();
    BasicBlock *step = addBlock();
    BasicBlock *after = addBlock();
    builder.CreateBr(test);
    builder.SetInsertPoint(test);
    const auto carry = [&](Value *start) {
      PHINode *phi = builder.CreatePHI(start->getType(), 2);
      phi->addIncoming(start, before);
      return phi;
    };
    PHINode *distance = carry(builder.getInt32(1));
    transform(parts, parts.begin(), carry);
    builder.CreateCondBr(builder.CreateIsNull(builder.CreateLShr(distance, logLanes)), step, after);

    builder.SetInsertPoint(step);
    Value *isLower = builder.CreateIsNull(builder.CreateAnd(lane, distance));
    for (const auto &[total, part] : zip(totals, parts)) {
      Value *other = exchange(part, distance);
      Value *lower = builder.CreateSelect(isLower, part, other);
      Value *upper = builder.CreateSelect(isLower, other, part);
      cast<PHINode>(part)->addIncoming(total.combine(builder, lower, upper), step);
    }
    distance->addIncoming(builder.CreateShl(distance, 1), step);
    builder.CreateBr(test);
    builder.SetInsertPoint(after);
  }

  Function &item;
  Value *logLanes;
  IRBuilder<> builder;
  Value *lane = nullptr;
  SmallPtrSet<const Instruction *, 8> spreadStores;
};

} // namespace

Function *spreadOverLanes(Function &item, Optimiser &optimiser) {
  ValueToValueMapTy copies;
  Function *copy = copyWithParameters(item, Type::getInt32Ty(item.getContext()), copies);
  if (!Spreader(*copy).run())
    return nullptr;
  optimiser.run(copy, "adce,simplifycfg");
  // The entry function has 64 registers, which leave room for half of a multiprocessor's threads.
  batchLoads(*copy, {.registers = 40, .rounds = 16, .roundsWithMath = 8, .batchesRest = true});
  // Other lanes write these buffers too.
  forgetAliasing(*copy);
  return copy;
}

} // namespace gpuc::codegen
