#include "codegen/host/deferral/chains.h"

#include "codegen/host/deferral/invisible.h"
#include "codegen/host/deferral/lookahead.h"

#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

constexpr unsigned mostBlocks = 16;
constexpr unsigned longestPath = 8;

/// For a function, this is a guess. A wrong one costs only the calls that bracket the chain.
bool reduces(CallBase &launch) {
  const Effect effect = effectOf(launch);
  if (effect.kind == Effect::Kind::Launch)
    return !isa<ConstantPointerNull>(launch.getArgOperand(3));
  return effect.callee && !launch.getType()->isVoidTy();
}

/// Where an exception from a call first meets code that matters, and with what values.
struct Handler {
  explicit Handler(InvokeInst &call) : pad(call.getLandingPadInst()), block(call.getUnwindDest()) {
    const BasicBlock *from = call.getParent();
    for (unsigned k = 0; k < mostBlocks; ++k) {
      for (PHINode &phi : block->phis()) {
        Value *incoming = phi.getIncomingValueForBlock(from);
        values[&phi] = values.lookup_or(incoming, incoming);
      }
      if (!block->getSingleSuccessor() || !all_of(*block, [](const Instruction &each) {
            return isa<PHINode, LandingPadInst, ExtractValueInst, LifetimeIntrinsic, BranchInst>(
                each);
          }))
        break;
      from = std::exchange(block, block->getSingleSuccessor());
    }
  }

  /// Its value, or its pointer or selector, which have different types.
  static bool isException(const Value *value) {
    const auto *part = dyn_cast<ExtractValueInst>(value);
    return isa<LandingPadInst>(part ? part->getAggregateOperand() : value);
  }

  [[nodiscard]] bool actsLike(const Handler &other) const {
    return block == other.block && pad->isCleanup() == other.pad->isCleanup() &&
           equal(pad->operand_values(), other.pad->operand_values()) &&
           all_of(values, [&](const auto &entry) {
             const Value *theirs = other.values.lookup(entry.first);
             return !theirs || theirs == entry.second ||
                    (isException(theirs) && isException(entry.second));
           });
  }

  LandingPadInst *pad;
  BasicBlock *block;
  DenseMap<const Value *, Value *> values;
};

bool unwindAlike(CallBase &first, CallBase &second) {
  auto *one = dyn_cast<InvokeInst>(&first), *other = dyn_cast<InvokeInst>(&second);
  if (first.doesNotThrow() || second.doesNotThrow())
    return false;
  return one && other ? Handler(*one).actsLike(Handler(*other)) : !one && !other;
}

/// Finds the next launch, and leaves in `path` the blocks that are entered on the way to it.
CallBase *findNextLaunch(BasicBlock &block, Instruction *next, Temporaries temporaries,
                         SmallVector<BasicBlock *> &path, const Summaries &summaries) {
  for (; next; next = next->getNextNode()) {
    if (isInvisible(*next, temporaries))
      continue;
    auto *call = dyn_cast<CallBase>(next);
    return call && summaries.isQuietLaunch(effectOf(*call)) ? call : nullptr;
  }
  SmallVector<BasicBlock *, 2> onward(successors(&block));
  // The way round a launch with an empty space ends in a block with several predecessors.
  std::ranges::partition(onward, [](BasicBlock *each) { return each->hasNPredecessors(1); });
  for (BasicBlock *successor : onward) {
    if (successor->isEHPad() || path.size() == longestPath || is_contained(path, successor))
      continue;
    path.push_back(successor);
    if (CallBase *found =
            findNextLaunch(*successor, &successor->front(), temporaries, path, summaries))
      return found;
    path.pop_back();
  }
  return nullptr;
}

} // namespace

std::optional<Chain> chainFrom(CallBase &first, const Summaries &summaries) {
  if (!summaries.isQuietLaunch(effectOf(first)) || reduces(first))
    return std::nullopt;
  SmallVector<BasicBlock *> path;
  CallBase *last = findNextLaunch(*first.getParent(), first.getNextNode(), {}, path, summaries);
  if (!last || !reduces(*last) || !unwindAlike(first, *last))
    return std::nullopt;

  Lookahead lookahead;
  BasicBlock *block = first.getParent();
  Instruction *next = first.getNextNode();
  for (BasicBlock *successor : path) {
    for (; next; next = next->getNextNode())
      lookahead.pass(*next);
    auto *branch = dyn_cast<BranchInst>(block->getTerminator());
    if (branch && branch->isConditional() &&
        !lookahead.addWayOut(branch->getCondition(), branch->getSuccessor(0) != successor)) {
      lookahead.abandon();
      return std::nullopt;
    }
    lookahead.enter(*successor, *block);
    block = successor;
    next = &*block->getFirstNonPHIIt();
  }
  return Chain{&first, last, lookahead.finish()};
}

} // namespace gpuc::codegen::deferral
