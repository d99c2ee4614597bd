#include "codegen/host/deferral/last_launch.h"

#include "codegen/host/deferral/lookahead.h"

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

constexpr unsigned mostBlocks = 8;

} // namespace

SmallVector<Instruction *> foreseeEnd(CallBase &launch, const Zone &zone) {
  Lookahead lookahead;
  BasicBlock *block = launch.getParent();
  Instruction *next = launch.getNextNode();
  const auto isExit = [&](BasicBlock *successor) {
    const auto found = zone.exits.find(successor);
    return found != zone.exits.end() && is_contained(found->second, block);
  };
  for (unsigned blocks = 0; blocks < mostBlocks; ++blocks) {
    for (; next; next = next->getNextNode()) {
      if (zone.launches.contains(next))
        return lookahead.finish();
      lookahead.pass(*next);
    }
    auto *branch = dyn_cast<BranchInst>(block->getTerminator());
    if (!branch && !isa<InvokeInst>(block->getTerminator()))
      break;
    BasicBlock *successor = block->getTerminator()->getSuccessor(0);
    if (branch && branch->isConditional()) {
      const bool endsIf = isExit(successor);
      if (endsIf == isExit(branch->getSuccessor(1)))
        break;
      lookahead.addWayOut(branch->getCondition(), endsIf);
      successor = branch->getSuccessor(endsIf ? 1 : 0);
    }
    lookahead.enter(*successor, *block);
    block = successor;
    next = &*block->getFirstNonPHIIt();
  }
  return lookahead.finish();
}

} // namespace gpuc::codegen::deferral
