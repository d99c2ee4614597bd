#include "codegen/lowering/guards.h"

#include "codegen/ir/loops.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>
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
      if (loop->isLoopSimplifyForm()) {
        hoistBound(*loop);
        dropNegation(*loop);
      }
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
        !all_of(std::array<Value *, 4>{check.limit, check.bytes, check.length, check.origin},
                [&](Value *each) { return !each || loop->makeLoopInvariant(each, changed); }))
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
      checkLargest(check, *loop, runs);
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

  /// From C++20 on, iterators differ if they are not equal, which also hides the length.
  static void dropNegation(const Loop &loop) {
    auto *branch = dyn_cast<BranchInst>(loop.getHeader()->getTerminator());
    Value *opposite = nullptr;
    if (branch && branch->isConditional() &&
        PatternMatch::match(branch->getCondition(),
                            PatternMatch::m_Not(PatternMatch::m_Value(opposite)))) {
      branch->setCondition(opposite);
      branch->swapSuccessors();
    }
  }

  /// Returns true if nothing that the loop loads goes into the address.
  bool isForeseeable(const LoadInst &load, const Loop &loop) {
    return loops.evolution.getLoopDisposition(loops.evolution.getSCEV(load.getOperand(0)), &loop) !=
           ScalarEvolution::LoopVariant;
  }

  /// Whether a value from the wrong element can do no harm before the loop ends.
  bool onlyReads(const Loop &loop) {
    const auto isHarmless = [&](const Instruction &instruction) {
      if (const auto *load = dyn_cast<LoadInst>(&instruction))
        return load->isSimple() && (checked.contains(load) || isForeseeable(*load, loop));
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

  /// The members of one element have a check each, and one clamp serves them all.
  struct Clamp {
    /// This is the lowest of their limits. Where it changes an index, that member's check fails.
    Instruction *ceiling = nullptr;
    PHINode *soFar = nullptr;
    Value *largest = nullptr;
  };

  /// The valid positions are `lowest` and the `highest` that follow it, unless there are none.
  struct Window {
    Value *index;
    Value *lowest;
    Value *highest;
    Value *isEmpty;
    /// This is the index that has the position `lowest`.
    Value *first = nullptr;
  };

  /// A GPU clamps an `int` in half the instructions. One that is too low is above the highest.
  static Window windowOf(IRBuilderBase &builder, const Check &check) {
    using namespace PatternMatch;
    Value *origin = check.origin ? static_cast<Value *>(check.origin) : builder.getInt64(0);
    Value *last = builder.CreateSub(check.limit, builder.getInt64(1));
    Value *index = nullptr;
    const auto widened = m_SExt(m_Value(index));
    Value *position = check.position;
    if (!(check.origin ? match(position, m_Add(widened, m_Specific(origin)))
                       : match(position, widened)) ||
        !index->getType()->isIntegerTy(32))
      return {position, builder.getInt64(0), last, builder.CreateIsNull(check.limit)};
    Value *low = builder.CreateBinaryIntrinsic(Intrinsic::smax, builder.CreateNeg(origin),
                                               builder.getInt64(INT32_MIN));
    Value *high = builder.CreateBinaryIntrinsic(Intrinsic::smin, builder.CreateSub(last, origin),
                                                builder.getInt64(INT32_MAX));
    return {index, builder.CreateAdd(low, origin),
            builder.CreateTrunc(builder.CreateSub(high, low), index->getType()),
            builder.CreateICmpSLT(high, low), builder.CreateTrunc(low, index->getType())};
  }

  void checkLargest(const Check &check, Loop &loop, Value *runs) {
    Instruction *load = check.access.instruction;
    IRBuilder<> builder(loop.getLoopPreheader()->getTerminator());
    const auto [index, lowest, highest, isEmpty, first] = windowOf(builder, check);
    guards.push_back({&*builder.GetInsertPoint(), builder.CreateAnd(runs, isEmpty), &check});
    Value *position = first ? IRBuilder<>(load).CreateSub(index, first) : index;
    auto &[ceiling, soFar, largest] =
        clamps[{load->getParent(), loops.evolution.getSCEV(position)}];
    if (ceiling) {
      ceiling->setOperand(
          0, builder.CreateBinaryIntrinsic(Intrinsic::umin, ceiling->getOperand(0), highest));
      ceiling->moveBefore(builder.GetInsertPoint());
    } else {
      ceiling = builder.Insert(new FreezeInst(highest));
      soFar = PHINode::Create(position->getType(), 2, "", loop.getHeader()->begin());
      largest = IRBuilder<>(load).CreateBinaryIntrinsic(Intrinsic::umax, soFar, position);
      soFar->addIncoming(Constant::getNullValue(position->getType()), loop.getLoopPreheader());
      soFar->addIncoming(largest, loop.getLoopLatch());
    }
    builder.SetInsertPoint(load);
    // After a bound by type, the load's own check keeps it within its buffer.
    if (check.access.pointer) {
      // With the member's offset last, the loads of an element can still be joined.
      Value *start = check.start;
      Value *member = builder.getInt64(0);
      if (auto *moved = dyn_cast<GetElementPtrInst>(start);
          moved && moved->getSourceElementType()->isIntegerTy(8) &&
          moved->hasAllConstantIndices()) {
        start = moved->getPointerOperand();
        member = moved->getOperand(1);
      }
      Value *clamped = builder.CreateBinaryIntrinsic(Intrinsic::umin, position, ceiling);
      Type *unit = ArrayType::get(builder.getInt8Ty(), check.scale);
      Value *element = builder.CreateGEP(unit, builder.CreateGEP(unit, start, lowest),
                                         builder.CreateZExt(clamped, builder.getInt64Ty()));
      check.access.pointer->set(builder.CreatePtrAdd(element, member));
    }

    Value *seen =
        loops.dominators.dominates(load->getParent(), loop.getExitingBlock()) ? largest : soFar;
    Instruction *&after = exits[&loop];
    // The guards' place is an instruction of their own, which nothing will hoist.
    if (!after)
      after = new FreezeInst(seen, "", loop.getExitBlock()->getFirstInsertionPt());
    builder.SetInsertPoint(after);
    Value *shown =
        first ? builder.CreateSExt(builder.CreateAdd(seen, first), builder.getInt64Ty()) : seen;
    guards.push_back({after, builder.CreateICmpUGT(seen, highest), &check,
                      first && check.origin ? builder.CreateAdd(shown, check.origin) : shown});
  }

  const Target &target;
  Loops loops;
  SCEVExpander expander;
  std::vector<Guard> &guards;
  DenseMap<const Instruction *, const Check *> checked;
  DenseMap<const Loop *, bool> verdicts;
  DenseMap<const Loop *, Instruction *> exits;
  DenseMap<std::pair<const BasicBlock *, const SCEV *>, Clamp> clamps;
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
