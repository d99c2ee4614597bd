#include "codegen/teams/covers.h"

#include "codegen/teams/team.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace gpuc::codegen {

using namespace llvm;

std::vector<abi::Run> findCoversOfPhases(const KernelIr &kernel, const Slots &slots,
                                         const Footprint &footprint) {
  const LoopInfo loops{DominatorTree(*kernel.item)};
  std::vector<abi::Run> covers;
  for (const Reach &reach : footprint.reaches) {
    const Instruction &write = *reach.access.instruction;
    const abi::Access &formula = reach.formula;
    const std::vector<abi::Piece> &pieces = slots.placements[formula.object].pieces;
    if (kernel.team->phaseOf(write) && pieces.size() == 1 &&
        pieces.front().direction == abi::Direction::Out && reach.access.isPlain &&
        reach.access.bytes != 0 && formula.isCertain && formula.guard == Terms::one &&
        loops.getLoopDepth(write.getParent()) == kernel.team->extents.size() &&
        !footprint.dependsOnData(formula))
      covers.push_back({formula.object, {formula.offset}, reach.access.bytes});
  }
  return covers;
}

} // namespace gpuc::codegen
