// The conditions under which blocks run. Seen from outside, a loop is its header, and leaves by an
// exit that is unknown unless it is the only one.
#include "codegen/analysis/walker/walker.h"

#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>

namespace gpuc::codegen {

using namespace llvm;

/// The outermost loop that holds `from` and not `to`.
const Loop *Walker::loopLeft(const BasicBlock *from, const BasicBlock *to) const {
  const Loop *left = nullptr;
  for (const Loop *loop = loops.getLoopFor(from); loop && !loop->contains(to);
       loop = loop->getParentLoop())
    left = loop;
  return left;
}

bool Walker::precedes(const Instruction &a, const Instruction &b) const {
  const BasicBlock *from = a.getParent();
  const BasicBlock *to = b.getParent();
  if (from == to || isIrreducible)
    return !isIrreducible && a.comesBefore(&b);
  const Loop *left = loopLeft(from, to);
  const Loop *entered = loopLeft(to, from);
  return order.lookup(left ? left->getHeader() : from) <
         order.lookup(entered ? entered->getHeader() : to);
}

/// The nearest block that has run whenever this one does, in the same iteration.
const BasicBlock *Walker::parentOf(const BasicBlock *block) const {
  const BasicBlock *dominator = dominators.getNode(block)->getIDom()->getBlock();
  const Loop *left = loopLeft(dominator, block);
  return left ? left->getHeader() : dominator;
}

bool Walker::alwaysFollows(const BasicBlock *block, const BasicBlock *parent) const {
  SmallSetVector<const BasicBlock *, 16> between;
  between.insert(parent);
  for (std::size_t k = 0; k < between.size(); ++k) {
    const BasicBlock *current = between[k];
    SmallVector<const BasicBlock *> following;
    if (const Loop *left = loopLeft(current, block)) {
      SmallVector<BasicBlock *> after;
      left->getExitBlocks(after);
      append_range(following, after);
    } else {
      append_range(following, successors(current));
    }
    if (following.empty())
      return false;
    for (const BasicBlock *next : following) {
      if (order.lookup(next) <= order.lookup(current) || order.lookup(next) > order.lookup(block))
        return false;
      if (next != block)
        between.insert(next);
    }
  }
  return true;
}

/// The condition that `block` runs, given that `ancestor` has.
TermId Walker::path(const BasicBlock *block, const BasicBlock *ancestor) {
  if (!order.contains(block))
    return Terms::zero;
  SmallVector<const BasicBlock *> way;
  for (; block != ancestor && !paths.contains({block, ancestor}); block = parentOf(block))
    way.push_back(block);
  TermId result = block == ancestor ? Terms::one : paths.lookup({block, ancestor});
  for (const BasicBlock *next : reverse(way)) {
    const BasicBlock *parent = parentOf(next);
    if (parent != ancestor) {
      result = terms.both(result, path(next, parent));
    } else if (isIrreducible) {
      result = terms.unknownCondition(0);
    } else if (next->getUniquePredecessor() || !alwaysFollows(next, parent)) {
      result = Terms::zero;
      for (const BasicBlock *from : predecessors(next))
        if (!dominators.dominates(next, from))
          result = terms.either(result, arrival(from, next));
    }
    if (terms.isTooDeep(result))
      result = terms.unknownCondition(loops.getLoopDepth(next));
    paths[{next, ancestor}] = result;
  }
  return result;
}

/// The condition that an edge is taken, given that the parent of its end has run.
TermId Walker::arrival(const BasicBlock *from, const BasicBlock *to) {
  const Loop *left = loopLeft(from, to);
  const TermId reached = path(left ? left->getHeader() : from, parentOf(to));
  if (!left)
    return terms.both(reached, branch(from, to));
  if (left->getExitingBlock() && left->getUniqueExitBlock())
    return reached;
  if (!exits.contains({from, to}))
    exits[{from, to}] = terms.unknownCondition(left->getLoopDepth() - 1);
  return terms.both(reached, exits.lookup({from, to}));
}

TermId Walker::branch(const BasicBlock *from, const BasicBlock *to) {
  const Instruction *end = from->getTerminator();
  if (from->getUniqueSuccessor())
    return Terms::one;
  if (isa<BranchInst>(end)) {
    const TermId test = condition(end->getOperandUse(0));
    return cast<BranchInst>(end)->getSuccessor(0) == to ? test : terms.invert(test);
  }
  const auto *choice = dyn_cast<SwitchInst>(end);
  if (!choice || choice->getCondition()->getType()->getIntegerBitWidth() > 64)
    return terms.unknownCondition(loops.getLoopDepth(from));
  const bool isDefault = choice->getDefaultDest() == to;
  const TermId value = reduced(choice->getOperandUse(0), true);
  TermId matches = Terms::zero;
  for (const auto &label : choice->cases())
    if ((label.getCaseSuccessor() == to) != isDefault)
      matches = terms.either(
          matches, terms.equal(value, terms.constant(label.getCaseValue()->getSExtValue())));
  return isDefault ? terms.invert(matches) : matches;
}

SmallVector<std::pair<TermId, const Use *>, 4> Walker::choicesOf(const PHINode &phi) {
  SmallVector<std::pair<TermId, const Use *>, 4> choices;
  for (const Use &operand : phi.incoming_values())
    if (!dominators.dominates(phi.getParent(), phi.getIncomingBlock(operand)))
      choices.emplace_back(Terms::one, &operand);
  if (choices.size() > 1)
    for (auto &[taken, operand] : choices)
      taken = arrival(phi.getIncomingBlock(*operand), phi.getParent());
  return choices;
}

} // namespace gpuc::codegen
