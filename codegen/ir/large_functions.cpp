#include "codegen/ir/large_functions.h"

#include <llvm/Analysis/LoopInfo.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr std::size_t mostInstructions = 10'000;
constexpr StringLiteral largeAttribute = "gpuc-large";
constexpr std::size_t mostBlocks = 600;
constexpr std::size_t longestBlock = 1'000;

/// The optimiser's passes are named by their classes, and the back ends' by their options.
constexpr auto slowWithManyInstructions = std::to_array<StringLiteral>(
    {"ConstraintEliminationPass", "CorrelatedValuePropagationPass", "DSEPass", "GVNPass",
     "InstCombinePass", "JumpThreadingPass", "LoopVectorizePass", "SLPVectorizerPass",
     "VectorCombinePass", "early-machinelicm", "machine-scheduler", "slsr"});
constexpr auto slowWithManyBlocks =
    std::to_array<StringLiteral>({"LoopUnrollPass", "codegenprepare", "nary-reassociate"});

bool isSlow(StringRef pass, const Function &function) {
  if (is_contained(slowWithManyBlocks, pass))
    return function.size() > mostBlocks || isLarge(function);
  return is_contained(slowWithManyInstructions, pass) && isLarge(function);
}

/// Counts no further than it must, since it is asked before every pass.
template <class Blocks> bool areLarge(const Blocks &blocks) {
  std::size_t count = 0;
  for (const BasicBlock &block : blocks)
    for ([[maybe_unused]] const Instruction &instruction : block)
      if (++count > mostInstructions)
        return true;
  return false;
}

} // namespace

bool isLarge(const Function &function) {
  return function.hasFnAttribute(largeAttribute) || areLarge(function);
}

void markLarge(Function &function) { function.addFnAttr(largeAttribute); }

SmallVector<Function *> cutLongBlocks(Module &module) {
  SmallVector<Function *> large;
  for (Function &function : module) {
    if (!isLarge(function))
      continue;
    large.push_back(&function);
    SmallVector<Instruction *> cuts;
    for (BasicBlock &block : function)
      for (const auto &[k, instruction] :
           enumerate(make_range(block.getFirstNonPHIOrDbgOrAlloca(), block.end())))
        if (k % longestBlock == longestBlock - 1)
          cuts.push_back(&instruction);
    // A cut moves all that follows it, so the last comes first.
    for (Instruction *cut : reverse(cuts))
      cut->getParent()->splitBasicBlock(cut);
  }
  return large;
}

bool isTooLargeFor(StringRef pass, const Any &unit) {
  if (const auto *const *loop = any_cast<const Loop *>(&unit))
    return areLarge(make_pointee_range((*loop)->blocks()));
  const auto *const *function = any_cast<const Function *>(&unit);
  return function && isSlow(pass, **function);
}

void BackEndGate::spareIfLarge(Function &function) {
  for (const StringRef pass :
       concat<const StringLiteral>(slowWithManyInstructions, slowWithManyBlocks))
    if (isSlow(pass, function))
      spared.insert((pass + "function (" + function.getName() + ")").str());
  if (!spared.empty())
    function.getContext().setOptPassGate(*this);
}

bool BackEndGate::shouldRunPass(StringRef pass, StringRef unit) const {
  return !spared.contains((pass + unit).str());
}

} // namespace gpuc::codegen
