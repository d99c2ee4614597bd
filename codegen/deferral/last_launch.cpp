#include "codegen/deferral/last_launch.h"

#include "codegen/deferral/foresight.h"

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

constexpr unsigned mostBlocks = 8;

} // namespace

SmallVector<Instruction *> foreseeEnd(CallBase &launch, const Region &region) {
  Foresight foresight;
  BasicBlock *block = launch.getParent();
  Instruction *next = launch.getNextNode();
  const auto isExit = [&](BasicBlock *successor) {
    const auto found = region.exits.find(successor);
    return found != region.exits.end() && is_contained(found->second, block);
  };
  for (unsigned blocks = 0; blocks < mostBlocks; ++blocks) {
    for (; next; next = next->getNextNode()) {
      if (region.launches.contains(next))
        return foresight.finish();
      foresight.pass(*next);
    }
    auto *branch = dyn_cast<BranchInst>(block->getTerminator());
    if (!branch && !isa<InvokeInst>(block->getTerminator()))
      break;
    BasicBlock *successor = block->getTerminator()->getSuccessor(0);
    if (branch && branch->isConditional()) {
      const bool endsIf = isExit(successor);
      if (endsIf == isExit(branch->getSuccessor(1)))
        break;
      foresight.addWayOut(branch->getCondition(), endsIf);
      successor = branch->getSuccessor(endsIf ? 1 : 0);
    }
    foresight.enter(*successor, *block);
    block = successor;
    next = &*block->getFirstNonPHIIt();
  }
  return foresight.finish();
}

} // namespace gpuc::codegen::deferral
