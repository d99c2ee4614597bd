#include "codegen/tuning/batches.h"

#include "codegen/ir/calls.h"
#include "codegen/ir/loops.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

#include <bit>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr std::size_t mostInstructions = 1500;

SmallVector<Loop *> straightLoops(const Loops &loops) {
  SmallVector<Loop *> all = loops.info.getLoopsInPreorder();
  erase_if(all, [](const Loop *loop) {
    return loop->getNumBlocks() != 1 || !loop->isLoopSimplifyForm() || !loop->getExitBlock();
  });
  return all;
}

bool isLongCall(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  return call && (!isa<IntrinsicInst>(call) || isMathIntrinsic(call->getIntrinsicID()));
}

unsigned roundsFor(const Loop &loop, ScalarEvolution &evolution, BatchLimits limits) {
  unsigned mostRounds = limits.rounds;
  const BasicBlock &body = *loop.getHeader();
  std::uint64_t words = 0;
  for (const Instruction &instruction : body) {
    if (isa<LoadInst>(instruction))
      words += divideCeil(body.getDataLayout().getTypeStoreSize(instruction.getType()), 4);
    if (isLongCall(instruction))
      mostRounds = limits.roundsWithMath;
  }
  if (words == 0 || hasUnrollTransformation(&loop) != TM_Unspecified ||
      isa<SCEVCouldNotCompute>(evolution.getBackedgeTakenCount(&loop)))
    return 0;
  const unsigned longest = evolution.getSmallConstantMaxTripCount(&loop);
  return std::bit_floor(
      std::min<std::uint64_t>({limits.registers / words, mostInstructions / body.size(), mostRounds,
                               longest != 0 ? longest : mostRounds}));
}

/// Adds what must move with `instruction` to come before `top`, with operands ahead of their users.
bool gather(Instruction &instruction, const Instruction &top, SetVector<Instruction *> &moved) {
  for (Value *operand : instruction.operand_values()) {
    auto *source = dyn_cast<Instruction>(operand);
    if (!source || source->getParent() != top.getParent() || source->comesBefore(&top) ||
        moved.contains(source))
      continue;
    // A load passes nothing that could end the thread, so a division would have run anyway.
    const bool isSafe = source->isIntDivRem() || isSafeToSpeculativelyExecute(source);
    if (source == &top || source->mayReadOrWriteMemory() || !isSafe || !gather(*source, top, moved))
      return false;
  }
  moved.insert(&instruction);
  return true;
}

/// Returns true if what one load of the block gives decides the address of another.
bool gathers(const BasicBlock &block) {
  SmallPtrSet<const Value *, 16> loaded;
  for (const Instruction &each : block) {
    const bool follows = any_of(each.operand_values(),
                                [&](const Value *operand) { return loaded.contains(operand); });
    if (follows && isa<LoadInst>(each))
      return true;
    if (follows || isa<LoadInst>(each))
      loaded.insert(&each);
  }
  return false;
}

/// Replaces a loop of one block, and of at most `rounds`, by so many copies. Once it would have
/// ended, each copy repeats the last round, and so has its results.
void repeatLastRound(BasicBlock &body, unsigned rounds) {
  auto *branch = cast<BranchInst>(body.getTerminator());
  const bool goesOnIf = branch->getSuccessor(0) == &body;
  const auto originals =
      to_vector(make_pointer_range(make_range(body.getFirstNonPHIIt(), branch->getIterator())));
  DenseMap<Value *, Value *> latest;
  const auto now = [&](Value *value) { return latest.lookup_or(value, value); };
  IRBuilder<> builder(branch);
  for (unsigned round = 1; round < rounds; ++round) {
    SmallVector<Value *> states;
    for (PHINode &phi : body.phis()) {
      Value *next = now(phi.getIncomingValueForBlock(&body));
      states.push_back(builder.CreateSelect(
          now(branch->getCondition()), goesOnIf ? next : now(&phi), goesOnIf ? now(&phi) : next));
    }
    for (const auto &[phi, state] : zip(body.phis(), states))
      latest[&phi] = state;
    for (Instruction *original : originals) {
      Instruction *copy = original->clone();
      copy->insertBefore(branch->getIterator());
      for (Use &operand : copy->operands())
        operand = now(operand);
      latest[original] = copy;
    }
  }
  for (const auto &[original, last] : latest)
    original->replaceUsesOutsideBlock(last, &body);
  builder.CreateBr(branch->getSuccessor(goesOnIf ? 1 : 0));
  branch->eraseFromParent();
  body.removePredecessor(&body, /*KeepOneInputPHIs=*/true);
  hoistLoads(body, nullptr);
}

} // namespace

void hoistLoads(BasicBlock &block, Separations *separations) {
  const auto mayPass = [&](const LoadInst &load, const Instruction &earlier) {
    const auto *store = dyn_cast<StoreInst>(&earlier);
    if (!store || !store->isSimple())
      return !earlier.mayHaveSideEffects();
    return separations ? separations->keepApart(load, *store)
                       : areApart(store->getPointerOperand(), load.getPointerOperand());
  };
  auto *top = new FreezeInst(ConstantInt::getFalse(block.getContext()), "",
                             block.getFirstNonPHIOrDbgOrAlloca());
  for (Instruction &instruction :
       make_early_inc_range(make_range(top->getIterator(), block.end()))) {
    auto *load = dyn_cast<LoadInst>(&instruction);
    SetVector<Instruction *> moved;
    if (load && load->isSimple() && gather(*load, *top, moved) &&
        all_of(make_range(top->getIterator(), load->getIterator()),
               [&](const Instruction &earlier) { return mayPass(*load, earlier); }))
      for (Instruction *each : moved)
        each->moveBefore(top->getIterator());
  }
  top->eraseFromParent();
}

bool hasLoops(const Function &function) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> backEdges;
  FindFunctionBackedges(function, backEdges);
  return !backEdges.empty();
}

void carryRecurrences(Function &function) {
  const Loops loops(function);
  for (const Loop *loop : straightLoops(loops))
    carryStores(*loop->getHeader(), *loop->getLoopPreheader());
}

bool batchLoads(Function &function, BatchLimits limits) {
  Loops loops(function);
  const TargetTransformInfo noTarget(function.getDataLayout());
  OptimizationRemarkEmitter remarks(&function);
  bool changed = false;
  SmallVector<std::pair<BasicBlock *, unsigned>> rests;
  for (Loop *loop : straightLoops(loops)) {
    UnrollLoopOptions options{};
    options.Count = roundsFor(*loop, loops.evolution, limits);
    options.Runtime = options.AllowExpensiveTripCount = true;
    if (options.Count < 2)
      continue;
    formLCSSARecursively(*loop->getOutermostLoop(), loops.dominators, &loops.info,
                         &loops.evolution);
    Loop *rest = nullptr;
    const LoopUnrollResult result =
        UnrollLoop(loop, options, &loops.info, &loops.evolution, &loops.dominators,
                   &loops.assumptions, &noTarget, &remarks, true, &rest);
    if (result != LoopUnrollResult::PartiallyUnrolled)
      continue;
    changed = true;
    hoistLoads(*loop->getHeader(), nullptr);
    loop->setLoopAlreadyUnrolled();
    if (rest && limits.batchesRest && rest->getNumBlocks() == 1 && gathers(*rest->getHeader()) &&
        none_of(*rest->getHeader(), [](const Instruction &each) {
          return each.mayHaveSideEffects() || isLongCall(each);
        })) {
      rests.emplace_back(rest->getHeader(), options.Count - 1);
    } else if (rest) {
      // The rounds that fill no batch are left to the vendor's assembler, which may unroll them.
      rest->getLoopLatch()->getTerminator()->setMetadata(LLVMContext::MD_loop, nullptr);
      addStringMetadataToLoop(rest, "llvm.loop.unroll.runtime.disable", 1);
    }
  }
  for (const auto &[body, rounds] : rests)
    repeatLastRound(*body, rounds);
  return changed;
}

} // namespace gpuc::codegen
