#include "codegen/lowering/slice.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace gpuc::codegen {

using namespace llvm;

Slice::Slice(Function &sliced) : function(sliced), tree(sliced) {
  for (BasicBlock &block : function)
    for (BasicBlock *next : successors(&block))
      for (const DomTreeNode *node = tree.getNode(next); node != tree.getNode(&block)->getIDom();
           node = node->getIDom())
        deciders[node->getBlock()].push_back(block.getTerminator());
}

void Slice::addControlOf(const BasicBlock *block) {
  if (const auto found = deciders.find(block); found != deciders.end())
    members.insert_range(found->second);
}

bool Slice::add(ArrayRef<Instruction *> wanted, Admit admit) {
  const std::size_t earlier = members.size();
  members.insert_range(wanted);
  for (std::size_t k = earlier; k < members.size(); ++k) {
    Instruction &member = *members[k];
    SmallVector<Instruction *> writes;
    if (!admit(member, writes)) {
      while (members.size() > earlier)
        members.pop_back();
      return false;
    }
    members.insert_range(writes);
    for (Value *operand : member.operand_values())
      if (auto *definition = dyn_cast<Instruction>(operand))
        members.insert(definition);
    addControlOf(member.getParent());
    if (const auto *phi = dyn_cast<PHINode>(&member))
      for (BasicBlock *from : phi->blocks())
        members.insert(from->getTerminator());
  }
  return true;
}

void Slice::cutOut() {
  std::vector<Instruction *> others;
  for (Instruction &instruction : instructions(function))
    if (!members.contains(&instruction) && !isa<ReturnInst>(instruction))
      others.push_back(&instruction);
  for (Instruction *other : others) {
    // Nothing of the slice lies between such a branch and the block where its ways meet again.
    if (BasicBlock *block = other->getParent(); other->isTerminator())
      BranchInst::Create(tree.getNode(block)->getIDom()->getBlock(), other->getIterator());
    if (!other->use_empty())
      other->replaceAllUsesWith(PoisonValue::get(other->getType()));
    other->eraseFromParent();
  }
  EliminateUnreachableBlocks(function);
}

} // namespace gpuc::codegen
