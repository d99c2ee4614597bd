#include "codegen/normalise/nested_reductions.h"

#include "abi/names.h"
#include "codegen/ir/markers.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr const char *mark = "gpuc.unordered";

} // namespace

void nestReductions(Module &module) {
  for (Function &function : module) {
    if (nameInDetail(function.getName()) != abi::names::isInKernel)
      continue;
    for (User *user : make_early_inc_range(function.users())) {
      user->replaceAllUsesWith(ConstantInt::getTrue(module.getContext()));
      cast<CallInst>(user)->eraseFromParent();
    }
  }
}

void markIfReduction(Function &function) {
  const StringRef name = function.getName();
  if (nameInDetail(name, "I") != abi::names::reduceInKernel &&
      none_of(abi::names::mangledStandardReductions,
              [&](StringRef each) { return name.starts_with(each); }))
    return;
  // A deeper loop is the user's own, in the function that makes the values.
  const LoopInfo loops{DominatorTree(function)};
  for (Loop *loop : loops)
    addStringMetadataToLoop(loop, mark);
  for (BasicBlock &block : function)
    if (loops.getLoopDepth(&block) == 1)
      for (Instruction &instruction : block)
        if (isa<FPMathOperator>(instruction))
          instruction.setMetadata(mark, MDNode::get(function.getContext(), {}));
}

bool isInNestedReduction(const Instruction &instruction) { return instruction.hasMetadata(mark); }
bool isNestedReduction(const Loop &loop) { return findOptionMDForLoop(&loop, mark) != nullptr; }

} // namespace gpuc::codegen
