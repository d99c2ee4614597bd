#include "codegen/teams/threads.h"

#include "abi/kernel_abi.h"
#include "codegen/devicelib/kernel.h"
#include "codegen/ir/calls.h"
#include "codegen/lowering/runtime_calls.h"
#include "codegen/teams/scratch.h"
#include "codegen/teams/synchronisation.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Slot;

/// Returns the place after the loads of cells, which go to the very top.
Instruction *topOf(Function &function, const Slots &slots) {
  Instruction *top = &*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  for (Instruction &instruction : function.getEntryBlock())
    if (slots.cellOf(&instruction) || isa<AllocaInst>(instruction))
      top = instruction.getNextNode();
  return top;
}

void giveToOneThread(Instruction &single, Value *thread, abi::Descriptor &descriptor) {
  IRBuilder<> builder(&single);
  Instruction *end = SplitBlockAndInsertIfThen(builder.CreateIsNull(thread), &single, false);
  Instruction *after = single.getNextNode();
  single.moveBefore(end->getIterator());
  if (single.use_empty())
    return;
  Value *cell = reserveScratch(&single, single.getDataLayout().getTypeAllocSize(single.getType()),
                               descriptor);
  addBarrier(after, builder.getTrue());
  builder.SetInsertPoint(after);
  single.replaceAllUsesWith(builder.CreateLoad(single.getType(), cell));
  builder.SetInsertPoint(end);
  builder.CreateStore(&single, cell);
}

} // namespace

void spreadOverThreads(const KernelIr &kernel, Slots &slots, const BarrierPlan &plan,
                       abi::Descriptor &descriptor) {
  const Team &team = kernel.team;
  kernel.item->setConvergent();
  IRBuilder<> builder(topOf(*kernel.item, slots));
  CallInst *thread = callConvergent(builder, "__gpuc_team_thread", builder.getInt32Ty(),
                                    {builder.getInt32(team.items)});
  SmallVector<Value *, 3> indices(team.extents.size());
  Value *rest = thread;
  for (std::size_t d = indices.size(); d-- > 1;) {
    indices[d] = builder.CreateURem(rest, builder.getInt32(team.extents[d]));
    rest = builder.CreateUDiv(rest, builder.getInt32(team.extents[d]));
  }
  indices[0] = rest;

  for (const Team::Phase &phase : team.phases) {
    for (const auto &[member, repeat, index] : zip(phase.members, phase.repeats, indices)) {
      member->replaceAllUsesWith(index);
      member->eraseFromParent();
      ReplaceInstWithInst(repeat, BranchInst::Create(repeat->getSuccessor(1)));
    }
  }
  for (const auto &[before, isForOverlap] : plan.barriers) {
    Value *isNeeded = builder.getTrue();
    // A count is never 0, but the fast variant does without this second copy of it.
    if (isForOverlap)
      isNeeded = IRBuilder<>(before).CreateIsNotNull(
          slots.load(*kernel.item, SlotKind::Int64, {.kind = Slot::Kind::Count, .offset = 1},
                     Slots::Need::Fallback));
    addBarrier(before, isNeeded);
  }
  for (Instruction *single : plan.singles)
    giveToOneThread(*single, thread, descriptor);
}

void endTogether(const KernelIr &kernel, Slots &slots, abi::Descriptor &descriptor) {
  const auto callsOf = [&](StringRef name) {
    return filter_to_vector(kernel.instructions(),
                            [&](const Instruction *each) { return calleeName(*each) == name; });
  };
  const auto failures = callsOf(failFunction), barriers = callsOf(barrierName);
  if (failures.empty() || barriers.empty())
    return;
  Function &root = *kernel.item;
  Value *mayFail = loadMayFail(root, slots, descriptor);
  for (Instruction *barrier : barriers)
    barrier->setOperand(1, mayFail);
  if (kernel.target.barriersCountThreads)
    return;

  Instruction *top = topOf(root, slots);
  IRBuilder<> builder(top);
  Value *flag = reserveScratch(top, sizeof(abi::U32), descriptor);
  callConvergent(builder, "__gpuc_team_start", builder.getVoidTy(), {mayFail, flag});
  for (Instruction *barrier : barriers)
    barrier->setOperand(2, flag);
  for (Instruction *failure : failures) {
    builder.SetInsertPoint(failure);
    callConvergent(builder, "__gpuc_team_abandon", builder.getVoidTy(), {flag});
  }
}

void enterByBlocks(const KernelIr &kernel, const abi::Descriptor &descriptor, EntryPlan &plan) {
  plan.loop = descriptor.teamLanes != 0 ? "__gpuc_teams_in_rows" : "__gpuc_teams";
  plan.blockThreads = kernel.team.items;
  plan.members.emplace_back(
      offsetof(KernelCall, teamItems),
      ConstantInt::get(Type::getInt64Ty(kernel.item->getContext()), kernel.team.items));
}

} // namespace gpuc::codegen
