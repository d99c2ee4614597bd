#include "codegen/teams/neighbours.h"

#include "abi/kernel_abi.h"
#include "codegen/teams/synchronisation.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>

#include <bit>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr unsigned warpThreads = 32;

void moveScratchToRow(Function &item) {
  GlobalVariable *block = item.getParent()->getNamedGlobal(blockScratchName);
  if (!block)
    return;
  convertUsersOfConstantsToInstructions(block, &item);
  IRBuilder<> builder(item.getContext());
  builder.SetInsertPointPastAllocas(&item);
  Value *own = builder.CreatePtrAdd(
      block, callByName(builder, "__gpuc_row_scratch", builder.getInt32Ty(), {}));
  block->replaceUsesWithIf(own, [&](const Use &use) {
    const auto *user = dyn_cast<Instruction>(use.getUser());
    return user && user != own && user->getFunction() == &item;
  });
}

} // namespace

void admitNeighbours(const KernelIr &kernel, abi::Descriptor &descriptor) {
  const Team &team = kernel.team;
  if (!kernel.target.hasSeparateLanes || team.items > warpThreads ||
      any_of(team.scratch, [](const Team::Scratch &each) {
        return std::cmp_greater(each.alignment, abi::scratchAlignment);
      }))
    return;
  // The operations of <gpuc/detail/lanes.hpp> take the whole warp for the team's.
  const bool needsWarp = any_of(kernel.instructions(), [](const Instruction *each) {
    return calleeName(*each).starts_with("__gpuc_lane_");
  });
  descriptor.teamLanes = needsWarp ? warpThreads : std::bit_ceil(team.items);

  moveScratchToRow(*kernel.item);
  for (Instruction &each : make_early_inc_range(instructions(*kernel.item))) {
    if (calleeName(each) != barrierName)
      continue;
    IRBuilder<> builder(&each);
    callConvergent(builder, "__gpuc_row_barrier", builder.getVoidTy(),
                   {each.getOperand(0), each.getOperand(1), builder.getInt32(team.items),
                    builder.getInt32(descriptor.teamLanes)});
    each.eraseFromParent();
  }
}

} // namespace gpuc::codegen
