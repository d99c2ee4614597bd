#include "codegen/tuning/divergence.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

namespace gpuc::codegen {

using namespace llvm;

Divergence::Divergence(Function &item, ArrayRef<unsigned> extents, Optimiser &optimiser)
    : function(item) {
  for (const auto &[d, extent] : enumerate(extents))
    all |= varies[item.getArg(item.arg_size() - extents.size() + d)] = extent > 1 ? 1U << d : 0;
  optimiser.run(&item, "mergereturn");
  classifyAccesses();
  for (const Instruction &instruction : instructions(item))
    if (isa<AllocaInst>(instruction))
      varies[&instruction] = all;
  optimiser.run(&item, "reg2mem");
  for (const Instruction &instruction : item.getEntryBlock())
    if (isa<AllocaInst>(instruction) && !varies.contains(&instruction))
      variables.insert(&instruction);

  findPostDominators();
  for (bool changed = true; changed;) {
    changed = false;
    for (BasicBlock *block : reverse(living))
      for (Instruction &instruction : *block)
        changed |= visit(instruction);
  }
}

/// It comes first, since a pointer cannot be followed through a variable.
void Divergence::classifyAccesses() {
  const auto isLocal = [](const Value *operand) {
    return !operand->getType()->isPtrOrPtrVectorTy() ||
           isa<AllocaInst>(getUnderlyingObjectAggressive(operand));
  };
  for (const Instruction &instruction : instructions(function)) {
    const Value *pointer = getLoadStorePointerOperand(&instruction);
    const auto *call = dyn_cast<CallBase>(&instruction);
    // The math library keeps no state.
    if (!instruction.mayReadOrWriteMemory() || (pointer && isLocal(pointer)) ||
        (call && all_of(call->args(), isLocal)))
      continue;
    if (!pointer) {
      updates.push_back(&instruction);
    } else if (isa<StoreInst>(instruction)) {
      stores.push_back(&instruction);
    } else {
      reads.push_back(&instruction);
      const auto *buffer = dyn_cast<Argument>(getUnderlyingObjectAggressive(pointer));
      if (!buffer || !buffer->hasNoAliasAttr() || !buffer->onlyReadsMemory())
        readsOfWritten.push_back(&instruction);
    }
  }
}

/// LLVM's tree counts a failure as a way out, so that no two ways past a bounds check ever meet.
void Divergence::findPostDominators() {
  for (BasicBlock &block : function)
    if (isa<ReturnInst>(block.getTerminator()))
      append_range(living, inverse_depth_first(&block));
  for (const auto &[number, block] : enumerate(living))
    numbers[block] = number;
  postDominators.assign(living.size(), BitVector(living.size(), true));
  for (bool changed = true; changed;) {
    changed = false;
    for (const auto &[number, block] : enumerate(living)) {
      BitVector common(living.size(), number != 0);
      for (const BasicBlock *next : successors(block))
        if (!isDeadEnd(next))
          common &= postDominators[numbers.lookup(next)];
      common.set(number);
      changed |= common != postDominators[number];
      postDominators[number] = std::move(common);
    }
  }
}

void Divergence::addDetour(BasicBlock &start) {
  Detour &detour = detours[&start];
  const BitVector &later = postDominators[numbers.lookup(&start)];
  for (const unsigned number : later.set_bits())
    if (postDominators[number].count() + 1 == later.count())
      detour.end = living[number];
  const auto follow = [&](BasicBlock *block) {
    for (BasicBlock *next : successors(block))
      if (next != detour.end && !isDeadEnd(next))
        detour.blocks.insert(next);
  };
  follow(&start);
  for (std::size_t k = 0; k < detour.blocks.size(); ++k)
    follow(detour.blocks[k]);
  inDetours.insert_range(detour.blocks);
}

bool Divergence::visit(Instruction &instruction) {
  BasicBlock *block = instruction.getParent();
  const auto *store = dyn_cast<StoreInst>(&instruction);
  const Value *variable = store && variables.contains(store->getPointerOperand())
                              ? store->getPointerOperand()
                              : nullptr;
  Dimensions dimensions = of(&instruction);
  for (const Value *operand : instruction.operand_values())
    dimensions |= of(operand);
  if (inDetours.contains(block) || (!variable && instruction.mayHaveSideEffects()))
    dimensions = all;
  if (dimensions == of(&instruction))
    return false;
  varies[&instruction] = dimensions;
  if (variable)
    varies[variable] = dimensions;
  if (instruction.isTerminator() && instruction.getNumSuccessors() > 1 && !detours.contains(block))
    addDetour(*block);
  return true;
}

const Divergence::Detour *Divergence::detourAfter(const BasicBlock *block) const {
  const auto found = detours.find(block);
  return found == detours.end() ? nullptr : &found->second;
}

bool Divergence::isMostlyShared() const {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> backEdges;
  FindFunctionBackedges(function, backEdges);
  const auto isAlone = [&](const Instruction *each) {
    return inDetours.contains(each->getParent());
  };
  return !isDeadEnd(&function.getEntryBlock()) &&
         none_of(backEdges, [&](const auto &edge) { return inDetours.contains(edge.second); }) &&
         2 * static_cast<std::size_t>(count_if(reads, isAlone)) <= reads.size();
}

/// In lockstep both copies read before either writes. In a detour, the second would see what the
/// first has written.
bool Divergence::toleratesRepeats() const {
  return all_of(updates, [&](const Instruction *each) { return isDeadEnd(each->getParent()); }) &&
         none_of(make_second_range(detours), [&](const Detour &detour) {
           const auto isInside = [&](const Instruction *each) {
             return is_contained(detour.blocks, each->getParent());
           };
           return any_of(stores, isInside) && any_of(readsOfWritten, isInside);
         });
}

} // namespace gpuc::codegen
