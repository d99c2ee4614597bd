#include "codegen/normalise/unrolling.h"

#include "codegen/ir/loops.h"
#include "codegen/ir/markers.h"
#include "codegen/normalise/array_bounds.h"

#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr unsigned mostIterations = 32;
constexpr std::size_t mostInstructions = 4000;
/// Unrolling one loop may visit every instruction of the function. This limits the product.
constexpr std::size_t mostWork = 2'000'000;

/// Whether an address changes from one iteration to the next, and is the same for all items.
bool walksTable(const Value *address, const Loop &loop) {
  bool changes = false;
  SmallSetVector<const Value *, 16> sources;
  sources.insert(address);
  for (std::size_t k = 0; k < sources.size(); ++k) {
    const auto *instruction = dyn_cast<Instruction>(sources[k]);
    if (sources.size() > 64 || (isa<Argument>(sources[k]) && !sources[k]->getType()->isPointerTy()))
      return false;
    if (!instruction)
      continue;
    changes |= isa<PHINode>(instruction) && instruction->getParent() == loop.getHeader();
    sources.insert_range(instruction->operand_values());
  }
  return changes;
}

/// Whether a loaded value is a pointer or goes into an address, within a few steps.
bool leadsToAddress(const Instruction &load) {
  SmallSetVector<const Value *, 16> results;
  results.insert(&load);
  for (std::size_t k = 0; k < results.size() && k < 64; ++k) {
    if (results[k]->getType()->isPointerTy())
      return true;
    if (results[k]->getType()->isIntegerTy())
      results.insert_range(results[k]->users());
  }
  return false;
}

/// One loop that is left keeps the whole local in memory, with the numbers beside its table.
bool usesLocalTable(const Instruction &instruction) {
  return isa<LoadInst, StoreInst>(instruction) && getLoadStoreType(&instruction)->isIntOrPtrTy() &&
         isa<AllocaInst>(getUnderlyingObjectAggressive(getLoadStorePointerOperand(&instruction)));
}

/// Whether it runs phases at a distance that doubles or halves, or with two arrays in turn, which
/// no line in its counter describes.
bool isTreeOfPhases(const Loop &loop, ScalarEvolution &evolution) {
  const auto runsPhase = [](const BasicBlock *block) {
    return any_of(*block, [](const Instruction &each) { return markerOf(each) == Marker::Phase; });
  };
  return any_of(loop.blocks(), runsPhase) && any_of(loop.getHeader()->phis(), [&](PHINode &phi) {
           return evolution.isSCEVable(phi.getType()) &&
                  !isa<SCEVAddRecExpr>(evolution.getSCEV(&phi));
         });
}

/// How often the loop's header runs, if it is to be unrolled; otherwise 0.
unsigned copiesOf(const Loop &loop, ScalarEvolution &evolution) {
  std::size_t size = 0;
  bool usesTable = false;
  for (const BasicBlock *block : loop.blocks()) {
    size += block->size();
    for (const Instruction &instruction : *block)
      usesTable = usesTable || ((usesLocalTable(instruction) ||
                                 (isa<LoadInst>(instruction) && leadsToAddress(instruction))) &&
                                walksTable(getLoadStorePointerOperand(&instruction), loop));
  }
  // The clean-up leaves a loop of one or two iterations with a flag in place of its counter.
  const bool hasFlag = any_of(loop.getHeader()->phis(), [](const PHINode &phi) {
    return all_of(phi.incoming_values(), IsaPred<ConstantInt>);
  });
  const unsigned copies =
      (usesTable || hasFlag || isTreeOfPhases(loop, evolution)) && loop.isLoopSimplifyForm()
          ? evolution.getSmallConstantMaxTripCount(&loop)
          : 0;
  return copies <= mostIterations + 1 && copies * size <= mostInstructions ? copies : 0;
}

} // namespace

bool unrollLoops(Function &function,
                 function_ref<unsigned(const Loop &, ScalarEvolution &)> copies) {
  Loops loops(function);
  const TargetTransformInfo noTarget(function.getDataLayout());
  OptimizationRemarkEmitter remarks(&function);
  bool changed = false;
  // An inner loop comes first. Unrolling it leaves the loops around it and before it in place.
  const auto all = loops.info.getLoopsInPreorder();
  std::size_t left = mostWork / (1 + function.getInstructionCount());
  for (Loop *loop : reverse(all)) {
    UnrollLoopOptions options{};
    options.Count = copies(*loop, loops.evolution);
    options.Force = true;
    if (options.Count == 0)
      continue;
    if (left-- == 0)
      break;
    formLCSSARecursively(*loop->getOutermostLoop(), loops.dominators, &loops.info,
                         &loops.evolution);
    changed |= UnrollLoop(loop, options, &loops.info, &loops.evolution, &loops.dominators,
                          &loops.assumptions, &noTarget, &remarks,
                          true) == LoopUnrollResult::FullyUnrolled;
  }
  return changed;
}

void unrollTableLoops(Function &function, Optimiser &optimiser) {
  // A table's elements can make the length of a further loop a constant.
  constexpr int mostRounds = 3;
  for (int round = 0; round < mostRounds && unrollLoops(function, copiesOf); ++round) {
    settleMarks(function);
    optimiser.simplify(function);
  }
}

} // namespace gpuc::codegen
