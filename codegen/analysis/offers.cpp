#include "codegen/analysis/offers.h"

#include "codegen/analysis/cost.h"
#include "codegen/ir/loops.h"
#include "codegen/ir/references.h"

#include <llvm/Demangle/Demangle.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

bool changesIn(const Loop &loop, const Value *value, SmallPtrSetImpl<const Value *> &seen) {
  const auto *made = dyn_cast<Instruction>(value);
  if (!made || !loop.contains(made) || !seen.insert(made).second)
    return false;
  return (isa<PHINode>(made) && made->getParent() == loop.getHeader()) ||
         any_of(made->operand_values(),
                [&](const Value *operand) { return changesIn(loop, operand, seen); });
}

/// Returns the address at which an instruction sees what other items do, if a lock could use it so.
const Value *watchedBy(const Instruction &instruction) {
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    return load->isSimple() ? nullptr : load->getPointerOperand();
  if (const auto *swap = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return swap->getPointerOperand();
  const auto *update = dyn_cast<AtomicRMWInst>(&instruction);
  return update && is_contained({AtomicRMWInst::Xchg, AtomicRMWInst::Or, AtomicRMWInst::And,
                                 AtomicRMWInst::Sub},
                                update->getOperation())
             ? update->getPointerOperand()
             : nullptr;
}

/// Such a loop goes round only because another item has made progress.
bool onlyRetries(const Loop &loop, const DominatorTree &dominators) {
  for (const BasicBlock *block : loop.blocks()) {
    for (const Instruction &each : *block) {
      const auto *swap = dyn_cast<AtomicCmpXchgInst>(&each);
      if (!swap || !dominators.dominates(block, loop.getLoopLatch()))
        continue;
      const Value *expected = swap->getCompareOperand();
      if (const auto *bits = dyn_cast<BitCastInst>(expected))
        expected = bits->getOperand(0);
      if (isa<PHINode, LoadInst>(expected))
        return true;
    }
  }
  return false;
}

const Instruction *findSpin(Loops &loops) {
  for (const Loop *loop : loops.info.getLoopsInPreorder()) {
    if (!isa<SCEVCouldNotCompute>(loops.evolution.getSymbolicMaxBackedgeTakenCount(loop)) ||
        onlyRetries(*loop, loops.dominators))
      continue;
    for (const BasicBlock *block : loop->blocks())
      for (const Instruction &each : *block)
        if (SmallPtrSet<const Value *, 16> seen;
            watchedBy(each) && !each.use_empty() && !changesIn(*loop, watchedBy(each), seen))
          return &each;
  }
  return nullptr;
}

} // namespace

void refuseWeakInOffers(Module &module, const abi::Signatures &signatures) {
  if (none_of(module.global_values(), std::mem_fn(&GlobalValue::hasWeakAnyLinkage)))
    return;
  for (const abi::Kernel &kernel : signatures.kernels) {
    Reached reached;
    if (isOffered(module, kernel))
      reach(module, kernel, reached);
    for (const Constant *constant : reached) {
      if (const auto *value = dyn_cast<GlobalValue>(constant);
          value && value->hasWeakAnyLinkage()) {
        IRBuilder<> builder(
            &*module.getFunction(kernel.item)->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
        createRefusal(builder, "it uses '" + demangle(value->getName()) + "', which is weak");
      }
    }
  }
}

void checkOffer(KernelIr &kernel) {
  for (Function *function : kernel.functions) {
    if (!kernel.isRoot(function))
      return kernel.refuse(*function->getEntryBlock().getTerminator(),
                           "its function is recursive, and a GPU has little stack");
    if (none_of(kernel.instructions(), [](const Instruction *each) { return watchedBy(*each); }))
      continue;
    Loops loops(*function);
    // The library's own teams wait only for those that have started.
    if (const Instruction *spin = kernel.team.items == 0 ? findSpin(loops) : nullptr)
      return kernel.refuse(*spin, "this loop may wait for another item, which a GPU need not run "
                                  "meanwhile");
  }
}

void describeWork(const KernelIr &kernel, abi::Descriptor &descriptor) {
  descriptor.isOffered = true;
  descriptor.work = costOf(kernel.item).work();
  const LoopInfo loops{DominatorTree(*kernel.item)};
  for (const BasicBlock &block : *kernel.item)
    descriptor.loopDepth = std::max(descriptor.loopDepth, loops.getLoopDepth(&block));
}

} // namespace gpuc::codegen
