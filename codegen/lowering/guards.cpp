#include "codegen/lowering/guards.h"

#include "codegen/ir/loops.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

class Placer {
public:
  Placer(const KernelIr &kernel, ArrayRef<Check> checks, std::vector<Guard> &output)
      : target(kernel.target), loops(*kernel.item), expander(loops.evolution, "check", false),
        guards(output) {
    for (const Check &check : checks)
      checked[check.access.instruction] = &check;
    for (Loop *loop : loops.info.getLoopsInPreorder())
      if (loop->isLoopSimplifyForm())
        hoistBound(*loop);
    loops.evolution.forgetAllLoops();
  }

  /// Returns whether the check has left its loop.
  bool move(const Check &check) {
    BasicBlock *block = check.access.instruction->getParent();
    Loop *loop = loops.info.getLoopFor(block);
    if (!loop || !check.limit || !loop->isLoopSimplifyForm() || !loop->getExitingBlock() ||
        !loop->getExitBlock() || !loops.dominators.dominates(block, loop->getLoopLatch()))
      return false;
    const SCEV *backEdges = loops.evolution.getBackedgeTakenCount(loop);
    Instruction *before = loop->getLoopPreheader()->getTerminator();
    bool changed = false;
    if (isa<SCEVCouldNotCompute>(backEdges) ||
        loops.evolution.getTypeSizeInBits(backEdges->getType()) > 64 ||
        !expander.isSafeToExpandAt(backEdges, before) ||
        !all_of(std::array<Value *, 3>{check.limit, check.bytes, check.length},
                [&](Value *each) { return loop->makeLoopInvariant(each, changed); }))
      return false;

    const auto *line = dyn_cast<SCEVAddRecExpr>(loops.evolution.getSCEV(check.position));
    const auto *step = line && line->getLoop() == loop && line->isAffine()
                           ? dyn_cast<SCEVConstant>(line->getOperand(1))
                           : nullptr;
    const bool isLine = step && step->getAPInt().isSignedIntN(7) &&
                        expander.isSafeToExpandAt(line->getStart(), before);
    const bool isBound = !check.access.pointer;
    if (!isLine && !((isBound || (check.start && isa<LoadInst>(check.access.instruction))) &&
                     onlyReads(*loop)))
      return false;

    IRBuilder<> builder(before);
    Value *lastRound = builder.CreateZExt(expander.expandCodeFor(backEdges, nullptr, before),
                                          builder.getInt64Ty());
    Value *runs = builder.getTrue();
    if (!loops.dominators.dominates(block, loop->getExitingBlock())) {
      runs = builder.CreateIsNotNull(lastRound);
      lastRound = builder.CreateSub(lastRound, builder.getInt64(1));
    }
    if (isLine) {
      Value *first = expander.expandCodeFor(line->getStart(), builder.getInt64Ty(), before);
      checkEnds(builder, check, runs, first, step->getAPInt().getSExtValue(), lastRound);
    } else {
      guards.push_back(
          {before, builder.CreateAnd(runs, builder.CreateIsNull(check.limit)), &check});
      checkLargest(check, *loop);
      keepLoadsTogether(*loop);
    }
    return true;
  }

private:
  /// `k < rowStart[i + 1]` is loaded anew in each iteration, which hides the length of the loop.
  void hoistBound(Loop &loop) {
    const bool writes = any_of(loop.blocks(), [](const BasicBlock *block) {
      return any_of(*block, std::mem_fn(&Instruction::mayHaveSideEffects));
    });
    // Its check goes with it.
    const auto mayMove = [&](const Instruction &load) {
      const Check *check = checked.lookup(&load);
      return !writes &&
             (!check || all_of(std::array<Value *, 3>{check->fails, check->position, check->bytes},
                               [&](Value *each) { return loop.isLoopInvariant(each); }));
    };
    for (Instruction &instruction : make_early_inc_range(*loop.getHeader()))
      if (!isa<PHINode>(instruction) && loop.hasLoopInvariantOperands(&instruction) &&
          (isa<LoadInst>(instruction) ? mayMove(instruction)
                                      : isSafeToSpeculativelyExecute(&instruction)))
        instruction.moveBefore(loop.getLoopPreheader()->getTerminator()->getIterator());
  }

  /// Whether a value from the wrong element can do no harm before the loop ends.
  bool onlyReads(const Loop &loop) {
    const auto isHarmless = [&](const Instruction &instruction) {
      if (const auto *load = dyn_cast<LoadInst>(&instruction))
        return load->isSimple() &&
               (checked.contains(load) || loops.evolution.isLoopInvariant(
                                              loops.evolution.getSCEV(load->getOperand(0)), &loop));
      return isa<PHINode, BranchInst>(instruction) || isSafeToSpeculativelyExecute(&instruction);
    };
    const auto [entry, isNew] = verdicts.try_emplace(&loop);
    if (isNew)
      entry->second = loop.isInnermost() && all_of(loop.blocks(), [&](const BasicBlock *block) {
                        return all_of(*block, isHarmless);
                      });
    return entry->second;
  }

  /// A tool that aims for few registers has none left for the clamp. It then waits for each load in
  /// turn, and a sparse product takes twice as long. So it may use more, and a fixed unrolling
  /// keeps it from spending them on rows that are too short to gain.
  void keepLoadsTogether(Loop &loop) const {
    constexpr std::size_t mostInstructions = 80;
    Function &function = *loop.getHeader()->getParent();
    std::size_t size = 0;
    for (const BasicBlock *block : loop.blocks())
      size += block->size();
    if (!target.manyRegisters || size > mostInstructions)
      return;
    function.addFnAttr(target.manyRegisters, "1");
    if (hasUnrollTransformation(&loop) == TM_Unspecified)
      addStringMetadataToLoop(&loop, "llvm.loop.unroll.count", 4);
  }

  void checkEnds(IRBuilderBase &builder, const Check &check, Value *runs, Value *first,
                 std::int64_t step, Value *lastRound) {
    Value *room =
        step > 0 ? builder.CreateSub(builder.CreateSub(check.limit, builder.getInt64(1)), first)
                 : first;
    Value *lastInside = builder.CreateUDiv(room, builder.getInt64(std::abs(step)));
    Value *startsOutside = builder.CreateICmpUGE(first, check.limit);
    Value *fails = builder.CreateOr(startsOutside, builder.CreateICmpUGT(lastRound, lastInside));
    // The report names the first position that is outside.
    Value *rounds = builder.CreateAdd(lastInside, builder.getInt64(1));
    Value *outside = builder.CreateAdd(first, builder.CreateMul(rounds, builder.getInt64(step)));
    guards.push_back({&*builder.GetInsertPoint(), builder.CreateLogicalAnd(runs, fails), &check,
                      builder.CreateSelect(startsOutside, first, outside)});
  }

  void checkLargest(const Check &check, Loop &loop) {
    Instruction *load = check.access.instruction;
    IRBuilder<> builder(loop.getLoopPreheader()->getTerminator());
    Value *position = check.position;
    Value *highest = builder.CreateSub(check.limit, builder.getInt64(1));
    // A GPU does this in half the instructions for an `int`. A negative one is above the highest.
    if (auto *widened = dyn_cast<SExtInst>(position);
        widened && widened->getSrcTy()->isIntegerTy(32)) {
      position = widened->getOperand(0);
      highest = builder.CreateTrunc(
          builder.CreateBinaryIntrinsic(Intrinsic::umin, highest, builder.getInt64(INT32_MAX)),
          builder.getInt32Ty());
    }
    builder.SetInsertPoint(loop.getHeader(), loop.getHeader()->begin());
    PHINode *soFar = builder.CreatePHI(position->getType(), 2);
    builder.SetInsertPoint(load);
    Value *largest = builder.CreateBinaryIntrinsic(Intrinsic::umax, soFar, position);
    soFar->addIncoming(Constant::getNullValue(position->getType()), loop.getLoopPreheader());
    soFar->addIncoming(largest, loop.getLoopLatch());
    // After a bound by type, the load's own check keeps it within its buffer.
    if (check.access.pointer) {
      Value *clamped = builder.CreateBinaryIntrinsic(Intrinsic::umin, position, highest);
      check.access.pointer->set(
          builder.CreateInBoundsGEP(ArrayType::get(builder.getInt8Ty(), check.scale), check.start,
                                    builder.CreateZExt(clamped, builder.getInt64Ty())));
    }

    if (!loops.dominators.dominates(load->getParent(), loop.getExitingBlock()))
      largest = soFar;
    Instruction *&after = exits[&loop];
    // The guards' place is an instruction of their own, which nothing will hoist.
    if (!after)
      after = new FreezeInst(largest, "", loop.getExitBlock()->getFirstInsertionPt());
    builder.SetInsertPoint(after);
    guards.push_back({after, builder.CreateICmpUGT(largest, highest), &check,
                      builder.CreateSExt(largest, builder.getInt64Ty())});
  }

  const Target &target;
  Loops loops;
  SCEVExpander expander;
  std::vector<Guard> &guards;
  DenseMap<const Instruction *, const Check *> checked;
  DenseMap<const Loop *, bool> verdicts;
  DenseMap<const Loop *, Instruction *> exits;
};

} // namespace

std::vector<Guard> placeGuards(const KernelIr &kernel, ArrayRef<Check> checks) {
  std::vector<Guard> guards;
  std::vector<const Check *> inPlace;
  std::optional<Placer> placer;
  for (const Check &check : checks) {
    const bool mayMove =
        !check.isFallback && check.access.instruction->getFunction() == kernel.item;
    if (mayMove && !placer)
      placer.emplace(kernel, checks, guards);
    if (!mayMove || !placer->move(check))
      inPlace.push_back(&check);
  }
  // A split moves all that follows it, so the last comes first.
  for (const Check *check : reverse(inPlace))
    guards.push_back({check->access.instruction, check->fails, check, check->position});
  return guards;
}

} // namespace gpuc::codegen
