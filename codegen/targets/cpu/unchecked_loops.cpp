#include "codegen/targets/cpu/unchecked_loops.h"

#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// A longer loop gains too little for the time that its twin takes to compile.
constexpr std::size_t mostInstructions = 1000;

class Twinner {
public:
  Twinner(Loop &innermost, LoopInfo &all, DominatorTree &tree, ScalarEvolution &values)
      : loop(innermost), loops(all), dominators(tree), evolution(values) {}

  void run() {
    if (!findChecks())
      return;
    hoistLookUps();
    if (Value *passes = decideChecks())
      split(*passes);
  }

private:
  /// Any way out but the latch's counts as a check, if each iteration comes by it.
  bool findChecks() {
    BasicBlock *latch = loop.getLoopLatch();
    std::size_t size = 0;
    for (BasicBlock *block : loop.blocks()) {
      size += block->size();
      if (block == latch || !loop.isLoopExiting(block))
        continue;
      auto *branch = dyn_cast<BranchInst>(block->getTerminator());
      if (!branch || !dominators.dominates(block, latch))
        return false;
      checks.push_back(branch);
    }
    return !checks.empty() && size <= mostInstructions && loop.isSafeToClone();
  }

  /// LLVM moves no load above a check. A directory (codegen/lowering/rows.h) has an entry for every
  /// number, and is all that a kernel loads as invariant.
  void hoistLookUps() {
    LoopBlocksRPO order(&loop);
    order.perform(&loops);
    for (BasicBlock *block : order) {
      for (Instruction &instruction : make_early_inc_range(*block)) {
        const bool isLookUp = instruction.hasMetadata(LLVMContext::MD_invariant_load) &&
                              dominators.dominates(block, loop.getLoopLatch());
        if (loop.hasLoopInvariantOperands(&instruction) &&
            (isLookUp ||
             (!instruction.mayReadFromMemory() && isSafeToSpeculativelyExecute(&instruction)))) {
          instruction.dropUBImplyingAttrsAndMetadata();
          instruction.moveBefore(loop.getLoopPreheader()->getTerminator()->getIterator());
        }
      }
    }
    evolution.forgetAllLoops();
  }

  [[nodiscard]] bool staysIfTrue(const BranchInst &check) const {
    return loop.contains(check.getSuccessor(0));
  }

  /// Returns a value that is true only if no check will fail, or null. What a check computes may be
  /// poison if an earlier one fails.
  Value *decideChecks() {
    Instruction *before = loop.getLoopPreheader()->getTerminator();
    SCEVExpander expander(evolution, "rounds", false);
    const auto roundsBefore = [&](BasicBlock *exiting) -> const SCEV * {
      const SCEV *rounds = evolution.getExitCount(&loop, exiting);
      return isa<SCEVCouldNotCompute>(rounds) || !expander.isSafeToExpandAt(rounds, before) ||
                     evolution.getTypeSizeInBits(rounds->getType()) > 64
                 ? nullptr
                 : rounds;
    };
    const auto isDecided = [&](BranchInst *check) {
      return loop.isLoopInvariant(check->getCondition()) || roundsBefore(check->getParent());
    };
    if (!roundsBefore(loop.getLoopLatch()) || !all_of(checks, isDecided))
      return nullptr;
    IRBuilder<> builder(before);
    const auto expand = [&](BasicBlock *exiting) {
      return builder.CreateFreeze(builder.CreateZExt(
          expander.expandCodeFor(roundsBefore(exiting), nullptr, before), builder.getInt64Ty()));
    };
    Value *last = expand(loop.getLoopLatch());
    Value *all = builder.getTrue();
    for (BranchInst *check : checks)
      all =
          builder.CreateAnd(loop.isLoopInvariant(check->getCondition())
                                ? builder.CreateICmpEQ(builder.CreateFreeze(check->getCondition()),
                                                       builder.getInt1(staysIfTrue(*check)))
                                : builder.CreateICmpUGT(expand(check->getParent()), last),
                            all);
    return all;
  }

  /// The copy keeps the checks.
  void split(Value &passes) {
    BasicBlock *choice = loop.getLoopPreheader();
    BasicBlock *preheader = SplitBlock(choice, choice->getTerminator(), &dominators, &loops);
    ValueToValueMapTy copies;
    SmallVector<BasicBlock *> blocks;
    Loop *checked = cloneLoopWithPreheader(preheader, choice, &loop, copies, ".checked", &loops,
                                           &dominators, blocks);
    remapInstructionsInBlocks(blocks, copies);
    checked->setLoopAlreadyUnrolled();
    SmallVector<Loop::Edge> exits;
    loop.getExitEdges(exits);
    for (const auto &[from, to] : exits) {
      for (PHINode &phi : to->phis()) {
        Value *value = phi.getIncomingValueForBlock(from);
        phi.addIncoming(copies.count(value) != 0 ? &*copies[value] : value,
                        cast<BasicBlock>(copies[from]));
      }
    }
    ReplaceInstWithInst(
        choice->getTerminator(),
        BranchInst::Create(preheader, cast<BasicBlock>(copies[preheader]), &passes));
    evolution.forgetAllLoops();
    for (BranchInst *check : checks) {
      check->setCondition(ConstantInt::getBool(passes.getContext(), staysIfTrue(*check)));
      ConstantFoldTerminator(check->getParent());
    }
    dominators.recalculate(*choice->getParent());
  }

  Loop &loop;
  LoopInfo &loops;
  DominatorTree &dominators;
  ScalarEvolution &evolution;
  SmallVector<BranchInst *> checks;
};

} // namespace

PreservedAnalyses AddUncheckedLoops::run(Function &function, FunctionAnalysisManager &analyses) {
  if (none_of(instructions(function), [](const Instruction &each) {
        return each.hasMetadata(LLVMContext::MD_invariant_load);
      }))
    return PreservedAnalyses::all();
  LoopInfo &loops = analyses.getResult<LoopAnalysis>(function);
  DominatorTree &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  ScalarEvolution &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  for (Loop *loop : loops.getLoopsInPreorder()) {
    if (!loop->isInnermost())
      continue;
    simplifyLoop(loop, &dominators, &loops, &evolution, nullptr, nullptr, false);
    formLCSSA(*loop, dominators, &loops, &evolution);
    if (loop->isInnermost() && loop->isLoopSimplifyForm())
      Twinner(*loop, loops, dominators, evolution).run();
  }
  return PreservedAnalyses::none();
}

} // namespace gpuc::codegen
