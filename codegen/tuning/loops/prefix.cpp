#include "codegen/tuning/loops/prefix.h"

#include "codegen/tuning/bare_item.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

void replaceTerminator(BasicBlock &block, Value *result) {
  for (BasicBlock *next : successors(&block))
    next->removePredecessor(&block, /*KeepOneInputPHIs=*/true);
  block.getTerminator()->eraseFromParent();
  IRBuilder<> builder(&block);
  if (result)
    builder.CreateRet(result);
  else
    builder.CreateUnreachable();
}

/// Returns the instructions that may read what the store writes.
SmallVector<WeakVH> readersOf(StoreInst &store) {
  SmallVector<WeakVH> readers;
  for (Instruction &each : instructions(*store.getFunction()))
    if (each.mayReadFromMemory() && mayPointInto(each, store.getPointerOperand()) &&
        isPotentiallyReachable(&store, &each))
      readers.emplace_back(&each);
  return readers;
}

/// Returns `result` at the end of `last`, and `otherwise` once no way leads there.
Function *cutAfter(BasicBlock &last, Value *result, Value *otherwise, Optimiser &optimiser) {
  Function &slice = *last.getParent();
  replaceTerminator(last, result);
  removeUnreachableBlocks(slice);
  const SmallPtrSet<BasicBlock *, 16> before(from_range, inverse_depth_first(&last));
  for (BasicBlock &block : slice)
    if (!before.contains(&block))
      replaceTerminator(block, otherwise);

  SmallVector<WeakVH> stale;
  for (Instruction &instruction : make_early_inc_range(instructions(slice))) {
    if (instruction.isTerminator())
      continue;
    if (before.contains(instruction.getParent())) {
      if (!writesOutside(instruction))
        continue;
      auto *store = dyn_cast<StoreInst>(&instruction);
      if (!store)
        return nullptr;
      append_range(stale, readersOf(*store));
    }
    if (!instruction.use_empty())
      instruction.replaceAllUsesWith(PoisonValue::get(instruction.getType()));
    instruction.eraseFromParent();
  }
  // This pass only deletes, so the result depends on those readers that are left.
  optimiser.run(&slice, "adce");
  if (any_of(stale, [](const Value *reader) { return reader != nullptr; }))
    return nullptr;
  optimiser.run(&slice, "simplifycfg,instsimplify,adce");
  return &slice;
}

} // namespace

Function *sliceRounds(BasicBlock &header, Optimiser &optimiser) {
  IRBuilder<> builder(header.getContext());
  ValueToValueMapTy copies;
  copyWithParameters(*header.getParent(), {}, copies, builder.getInt64Ty());
  const auto [preheader, rounds] = [&] {
    const CountedLoop counted(*cast<BasicBlock>(copies[&header]));
    return std::pair(counted.loop.getLoopPreheader(), counted.rounds);
  }();
  return rounds ? cutAfter(*preheader, rounds, builder.getInt64(0), optimiser) : nullptr;
}

Function *sliceStart(PHINode &phi, Optimiser &optimiser) {
  ValueToValueMapTy copies;
  Function &copy = *copyWithParameters(*phi.getFunction(), {}, copies, phi.getType());
  auto &own = *cast<PHINode>(copies[&phi]);
  BasicBlock *preheader = Loops(copy).info.getLoopFor(own.getParent())->getLoopPreheader();
  return cutAfter(*preheader, own.getIncomingValueForBlock(preheader), nullptr, optimiser);
}

Function *sliceRound(BasicBlock &header, Value &value, Optimiser &optimiser) {
  IRBuilder<> builder(header.getContext());
  ValueToValueMapTy copies;
  Function &copy =
      *copyWithParameters(*header.getParent(), builder.getInt64Ty(), copies, value.getType());
  auto &body = *cast<BasicBlock>(copies[&header]);
  {
    const CountedLoop counted(body);
    BasicBlock *preheader = counted.loop.getLoopPreheader();
    builder.SetInsertPoint(preheader->getTerminator());
    for (const CountedLoop::Induction &each : counted.inductions)
      each.phi->setIncomingValueForBlock(
          preheader, each.moved(builder, each.phi->getIncomingValueForBlock(preheader),
                                copy.getArg(copy.arg_size() - 1)));
  }
  return cutAfter(body, isa<Constant>(value) ? &value : &*copies[&value], nullptr, optimiser);
}

} // namespace gpuc::codegen
